"""The test cases that ship with the onnx package, and the few that samebit leaves out."""

from pathlib import Path

import onnx

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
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
REFUSED = IMAGE_CODECS + TRAINING
EXPECTED_TO_PASS = [case for case in ALL if case not in REFUSED + RANDOM]


def label(case):
    return f"{case.parent.name}/{case.name}"
