"""The test cases of the onnx package, and the few that samebit leaves out."""

import onnx_data

DATA = onnx_data.generated()
GROUPS = ["node", "simple", "pytorch-converted", "pytorch-operator"]
ALL = [path.parent for group in GROUPS for path in sorted(DATA.glob(f"{group}/*/model.onnx"))]


def named(*patterns):
    return [case for case in ALL if any(case.match(pattern) for pattern in patterns)]


IMAGE_CODECS = named("test_image_decoder_*")
TRAINING = named(
    "test_adagrad*", "test_adam*", "test_momentum*", "test_nesterov_momentum", "test_gradient_of_*"
)
# These expect the numbers of NumPy's random generator, which ONNX does not specify.
RANDOM = named(
    "test_bernoulli*",
    "test_training_dropout",
    "test_training_dropout_mask",
    "test_training_dropout_default*",
)
# These spell out log(1 + tiny), whose sum rounds to 1, and yet expect tiny. ONNX's own evaluator
# fails them too.
UNATTAINABLE = named(
    "test_logsoftmax_small_log_probability_float[36][24]_*_expanded",
    "test_logsoftmax_small_log_probability_float[36][24]_*_expanded_ver18",
)
# Here ONNX Runtime and PyTorch give what samebit gives, and not the stored values. The first two
# kinds expect a log(1 + tiny) of tiny, and the last counts taps that lie beyond the padding.
DISPUTED = named(
    "test_logsoftmax_small_log_probability_float[36][24]_axis_*[01]",
    "test_sce_small_loss_float[36][24]_*",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
)
# This one's stored values are rounded to float16 after every node, and samebit's only at the end.
COARSE = named("test_attention_4d_causal_fp16_expanded")
REFUSED = IMAGE_CODECS + TRAINING
EXCEPTIONS = REFUSED + RANDOM + UNATTAINABLE + DISPUTED + COARSE
EXPECTED_TO_PASS = [case for case in ALL if case not in EXCEPTIONS]
# What `samebit test` may end with on those, where only its fingerprints are wanted. It lacks
# test_conformance.py's allowances for bfloat16, for stored noise and for undefined casts.
STATUSES = (0, 1)


def label(case):
    return f"{case.parent.name}/{case.name}"
