"""Seeded nodes of the operators that ONNX Runtime has beyond ONNX's. Between them, they use every
attribute, input and output of those operators' schemas."""

import numpy as np
from onnx import helper, numpy_helper
from ort_models import Fed, Sample, one_node

CASES: dict[str, Sample] = {}
TOLERANCES: dict[str, float] = {}
"""Where it is not the default. ORT rounds bytes in other places, and so may be 1 off."""

random = np.random.default_rng(17)


def add(operators, *operands, tolerance=None, **settings):
    for operator in operators.split():
        name = f"{operator}-{sum(name.rpartition('-')[0] == operator for name in CASES)}"
        CASES[name] = one_node(operator, *operands, **settings)
        if tolerance is not None:
            TOLERANCES[name] = tolerance


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def scales(*shape):
    return random.uniform(0.01, 0.05, shape).astype(np.float32)


def integers(dtype, low, high, *shape):
    return random.integers(low, high, shape).astype(dtype)


def octets(*shape):
    return integers(np.uint8, 0, 256, *shape)


def weights(*shape):
    """Small enough that no runtime saturates."""
    return integers(np.int8, -60, 60, *shape)


def int32s(*values):
    return np.array(values, np.int32)


def texts(*rows):
    return np.array(rows, object)


SCALE, ZERO = np.float32(0.03), np.uint8(120)
STRIDED = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
DILATED = STRIDED | {"dilations": [1, 2]}
SAME = {"kernel_shape": [3, 3], "auto_pad": "SAME_UPPER"}

# Operators that ONNX had before opset 10, or in another form.
add("Affine ParametricSoftplus ScaledTanh", floats(2, 7), alpha=1.5, beta=-0.75, opset=7)
add("Affine Scale ThresholdedRelu", floats(2, 7), opset=7)
add("Scale", floats(2, 7), scale=2.5, opset=7)
add("ThresholdedRelu", floats(2, 7), alpha=0.25, opset=7)
add("ImageScaler", floats(2, 3, 4, 3), scale=0.5, bias=[1.0, 2.0, 3.0], opset=7)
add("Crop", floats(2, 3, 6, 7), border=[1, 2, 3, 1], opset=7)
add("Crop", floats(2, 3, 6, 7), border=[1, 2, 0, 0], scale=[3, 4], opset=7)
add("DynamicSlice", floats(3, 4, 5), [1, -3], [3, 100], [2, 0], opset=9)
add("DynamicSlice", texts("a", "b", "c"), int32s(1), int32s(3), opset=9)
for across in (0, 1):
    for variance in (0, 1):
        flags = {"across_channels": across, "normalize_variance": variance}
        add("MeanVarianceNormalization", floats(2, 3, 4, 5), **flags, opset=7)
add("MemcpyFromHost MemcpyToHost ms.SampleOp", floats(2, 3))
SETTINGS = {"axis": 1, "epsilon": 0.01, "stash_type": 1, "opset": 11}
add("LayerNormalization", floats(2, 3, 4), floats(3, 4), floats(3, 4), outputs=3, **SETTINGS)
add("SimplifiedLayerNormalization", floats(2, 3, 4), floats(3, 4), outputs=2, **SETTINGS)

# Other spellings of standard operators.
add("ms.ExpandDims", floats(2, 3), np.int32(-1))
add("ms.ExpandDims", texts("a", "b"), int32s(0))
add("ms.GatherND", floats(3, 4, 2), int32s([0, 1], [2, -1]))
for mode, padding in (("bilinear", "zeros"), ("nearest", "border"), ("bicubic", "reflection")):
    settings = {"mode": mode, "padding_mode": padding, "align_corners": int(mode == "nearest")}
    add("ms.GridSample", floats(1, 2, 4, 5), floats(1, 3, 2, 2), **settings)
add("ms.Pad", floats(2, 3), [[0, 1, 2, -1]], np.float32([7]))
add("ms.Pad", floats(2, 3), [1, 2, 0, 1], mode="reflect")
add("ms.Range", np.float32(1), np.float32([4.5]))
add("ms.Range", np.int16([9]), np.int16(2), np.int16(-3))
add("ms.TransposeMatMul", floats(2, 4, 3), floats(5, 4), transA=1, transB=1, alpha=0.5)
add("ms.Trilu", floats(2, 3, 4), np.int64(1), upper=0)
add("ms.Unique", np.float32([2, 1, 1, 3, 4, 3]), outputs=3)
add(
    "ms.MatMulInteger16",
    integers(np.int16, -9999, 9999, 2, 3, 4),
    integers(np.int16, -9999, 9999, 4, 5),
)
add(
    "ms.ConvTransposeWithDynamicPads",
    *(floats(1, 4, 5, 4), floats(4, 3, 3, 2), Fed([1, 0, 2, 1]), floats(6)),
    group=2,
    strides=[2, 2],
    dilations=[1, 2],
    output_padding=[1, 0],
    kernel_shape=[3, 2],
    auto_pad="NOTSET",
)

# Activations and normalisations.
add("ms.Gelu ms.FastGelu", floats(3, 5))
add("ms.BiasGelu ms.FastGelu", floats(3, 5), floats(5))
add("ms.QuickGelu", floats(3, 5), alpha=1.25)
ROWS = floats(2, 3, 8), Fed(floats(2, 3, 8)), floats(8), floats(8)
add("ms.SkipLayerNormalization", *ROWS, floats(8), outputs=4, epsilon=0.01)
add("ms.SkipSimplifiedLayerNormalization", *ROWS, outputs=4, epsilon=0.01)
IDS, SEGMENTS = integers(np.int32, 0, 9, 2, 4), Fed(integers(np.int32, 0, 2, 2, 4))
MASK = Fed(int32s([1, 1, 1, 0], [1, 1, 0, 0]))
add(
    "ms.EmbedLayerNormalization",
    *(IDS, SEGMENTS, floats(9, 8), floats(6, 8), floats(2, 8), floats(8), floats(8), MASK),
    int32s([3, 2, 1, 5]),
    outputs=3,
    epsilon=0.01,
    mask_index_type=1,
)
add(
    "ms.QEmbedLayerNormalization",
    *(IDS, SEGMENTS, octets(9, 8), octets(6, 8), octets(2, 8), octets(8), octets(8), MASK),
    *scales(5),
    *octets(5),
    outputs=2,
    epsilon=0.01,
)
add(
    "ms.QEmbedLayerNormalization",
    *(IDS, None, weights(9, 8), weights(6, 8), None, weights(8), weights(8), None),
    *(SCALE, SCALE, None, SCALE, SCALE, *weights(2), None, *weights(2)),
    outputs=2,
)

# Fused products.
for kind, parameters in (("Relu", []), ("Clip", [-1.0, 2.0]), ("HardSwish", []), ("Tanh", [])):
    settings = {"activation": kind} | ({"activation_params": parameters} if parameters else {})
    image, filters, addend = floats(1, 4, 5, 5), floats(6, 2, 3, 2), floats(1, 6, 3, 4)
    add("ms.FusedConv", image, filters, floats(6), addend, group=2, **DILATED, **settings)
add("ms.FusedConv", floats(1, 2, 5, 5), floats(3, 2, 3, 3), **SAME)
GEMM = {"transA": 1, "transB": 1, "alpha": 0.5, "beta": 2.0}
for kind, parameters in (
    ("Selu", {"activation_alpha": 1.5, "activation_gamma": 0.5}),
    ("Celu", {"activation_alpha": 1.5}),
    ("ScaledTanh", {"activation_alpha": 1.5, "activation_beta": 0.5}),
    ("ParametricSoftplus", {"activation_alpha": 1.5, "activation_beta": 0.5}),
):
    add(
        "ms.FusedGemm", floats(4, 3), floats(5, 4), floats(5), activation=kind, **GEMM, **parameters
    )
TRANSPOSES = {"transA": 1, "transB": 1, "transBatchA": 1, "transBatchB": 1}
add("ms.FusedMatMul", floats(4, 2, 3), floats(5, 2, 4), alpha=0.5, **TRANSPOSES)

# Quantized operators.
BYTES = (octets(1, 4, 5, 6), SCALE, ZERO)
OTHERS = (octets(1, 4, 5, 6), np.float32(0.02), np.uint8(99))
RESULT = (np.float32(0.05), np.uint8(100))
add("ms.QuantizeLinear", floats(3, 4), scales(3), octets(3), axis=0)
add("ms.DequantizeLinear", octets(3, 4), scales(3), octets(3), axis=0)
add("ms.QLinearAdd ms.QLinearMul", *BYTES, *OTHERS, *RESULT, tolerance=1)
add("ms.QLinearSigmoid", *BYTES, *RESULT, tolerance=1)
add("ms.QLinearLeakyRelu", *BYTES, *RESULT, alpha=0.2, tolerance=1)
CASES["ms.QLinearSoftmax-0"] = one_node(
    "ms.QLinearSoftmax", *BYTES, np.float32(1 / 256), np.uint8(0), axis=1
)
CASES["ms.QLinearSoftmax-0"].model.graph.node[0].attribute.add(name="opset", type="INT", i=13)
TOLERANCES["ms.QLinearSoftmax-0"] = 1
add("ms.QLinearWhere", floats(6) > 0, *BYTES, *OTHERS, *RESULT, tolerance=1)
add("ms.QLinearConcat", *RESULT, *BYTES, *OTHERS, axis=1, tolerance=1)
add("ms.QLinearGlobalAveragePool", *BYTES, *RESULT, channels_last=1, tolerance=1)
POOLING = {"ceil_mode": 0, "count_include_pad": 1, "channels_last": 1, "tolerance": 1}
add("ms.QLinearAveragePool", *BYTES, *RESULT, **STRIDED, **POOLING)
add("ms.QLinearAveragePool", *BYTES, *RESULT, **SAME, tolerance=1)
add("ms.NhwcMaxPool", BYTES[0], **DILATED, ceil_mode=1)
add("ms.NhwcMaxPool", BYTES[0], **SAME)
FILTERS = (weights(4, 3, 3, 2), np.float32(0.002), np.int8(0), *RESULT, int32s(5, -70, 900, 0))
add(
    "ms.QLinearConv",
    *BYTES,
    *FILTERS,
    group=2,
    channels_last=1,
    auto_pad="NOTSET",
    **DILATED,
    tolerance=1,
)
PRODUCT = (octets(4, 3), SCALE, ZERO, weights(5, 4), scales(5), np.zeros(5, np.int8))
add(
    "ms.QGemm", *PRODUCT, int32s(1, 2, 3, 4, 5), *RESULT, transA=1, transB=1, alpha=0.5, tolerance=1
)
add(
    "ms.MatMulIntegerToFloat",
    octets(2, 3, 4),
    weights(4, 5),
    SCALE,
    scales(5),
    ZERO,
    weights(5),
    floats(5),
)
add("ms.DynamicQuantizeMatMul", floats(2, 3, 4), weights(4, 5), scales(5), weights(5), floats(5))
BLOCKS = {"K": 32, "N": 3, "block_size": 16}
add(
    "ms.MatMulNBits",
    floats(2, 32),
    octets(3, 2, 8),
    scales(3, 2),
    octets(3, 1),
    None,
    floats(3),
    **BLOCKS,
    bits=4,
)
add(
    "ms.MatMulNBits",
    *(floats(2, 32), octets(3, 2, 8), scales(3, 2), None, integers(np.int32, 0, 2, 32)),
    **BLOCKS | {"accuracy_level": 1, "weight_prepacked": 0},
)
add("ms.MatMulNBits", floats(2, 32), octets(0, 2, 8), scales(3, 2), None, None, floats(3), **BLOCKS)
add(
    "ms.MatMulBnb4",
    floats(2, 32),
    octets(48),
    scales(6),
    **BLOCKS,
    quant_type=1,
    transB=1,
    training_mode=0,
)
TABLE = {"block_size": 16, "gather_axis": 0, "quantize_axis": 1}
add(
    "ms.GatherBlockQuantized",
    octets(5, 16),
    [[4, -1], [0, 2]],
    scales(5, 2),
    octets(5, 1),
    **TABLE,
    bits=4,
)
add("ms.GatherBlockQuantized", octets(5, 16), [5, 1, -6], scales(5, 2), **TABLE)

# Recurrent layers.
CELL = {
    "hidden_size": 4,
    "direction": "bidirectional",
    "activations": ["HardSigmoid", "Tanh", "Tanh"] * 2,
    "activation_alpha": [0.25, 0.125],
    "activation_beta": [0.5, 0.375],
    "clip": 3.0,
    "input_forget": 0,
    "outputs": 3,
}
STATE = (floats(2, 32), int32s(5, 3), floats(2, 2, 4), floats(2, 2, 4), floats(2, 12))
add(
    "ms.DynamicQuantizeLSTM",
    *(floats(5, 2, 3), weights(2, 3, 16), weights(2, 4, 16), *STATE),
    *(scales(2), np.zeros(2, np.int8), scales(2), np.zeros(2, np.int8)),
    **CELL,
    tolerance=0.03,
)
MEMORY = (floats(2, 4, 6), floats(2, 3, 6), floats(2, 6), floats(2, 7, 3), int32s(7, 4))
add(
    "ms.AttnLSTM",
    floats(5, 2, 3),
    floats(2, 16, 8),
    floats(2, 16, 4),
    *STATE,
    *MEMORY,
    floats(2, 7, 5),
    **CELL,
)
add(
    "ms.AttnLSTM",
    *(floats(5, 2, 3), floats(1, 16, 6), floats(1, 16, 4), *[None] * 5),
    *(floats(1, 4, 6), floats(1, 3, 6), floats(1, 6), floats(2, 7, 3)),
    hidden_size=4,
    input_forget=1,
    outputs=3,
)

# Attention.
HEADS = {"num_heads": 2, "scale": 0.3, "mask_filter_value": -1e5}
KEY_MASK = Fed(int32s([1, 1, 1, 1, 1], [1, 1, 1, 0, 1]))
add(
    "ms.Attention",
    *(floats(2, 3, 8), floats(8, 24), floats(24), KEY_MASK, floats(2, 2, 2, 2, 4)),
    **HEADS | {"unidirectional": 1, "outputs": 2},
)
add(
    "ms.Attention",
    *(floats(2, 3, 8), floats(8, 20), floats(20), None, None, floats(1, 2, 3, 3)),
    **HEADS | {"qkv_hidden_sizes": [8, 8, 4], "do_rotary": 0, "rotary_embedding_dim": 0},
)
add(
    "ms.QAttention",
    *(octets(2, 3, 8), weights(8, 24), floats(24), SCALE, scales(24), KEY_MASK, ZERO, weights(24)),
    floats(2, 2, 2, 2, 4),
    **HEADS | {"unidirectional": 1, "outputs": 2, "do_rotary": 0, "past_present_share_buffer": 0},
)
add(
    "ms.MultiHeadAttention",
    *(floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 8), floats(24), KEY_MASK, floats(1, 2, 3, 5)),
    *(floats(2, 2, 2, 4), floats(2, 2, 2, 4)),
    **HEADS | {"unidirectional": 0, "outputs": 3},
)
ROTARY = {"num_heads": 2, "interleaved": 1, "is_packed_batching": 0, "scale": 1.0}
TURNED = floats(2, 3, 16), integers(np.int64, 0, 6, 2, 3)
add("ms.RotaryEmbedding", *TURNED, floats(6, 2), floats(6, 2), rotary_embedding_dim=4, **ROTARY)

# Images.
BOXES = np.float32([[0, 0, 1, 1], [0.1, 0.7, 0.9, 0.2], [-0.3, 0.2, 0.6, 1.3]])
for mode in ("bilinear", "nearest"):
    for size in (int32s(4, 3), int32s(1, 1)):
        settings = {"mode": mode, "extrapolation_value": 9.0}
        add("ms.CropAndResize", floats(2, 3, 6, 8), BOXES, int32s(1, 0, 1), size, **settings)
# ORT misplaces any plane of the mask but the first.
for lengths, window in (
    ((5, 6), STRIDED | {"storage_order": 0}),
    ((5, 6), SAME),
    ((9,), {"kernel_shape": [4]}),
    ((3, 4, 5), {"kernel_shape": [2, 2, 3]}),
):
    visible = integers(np.int32, 0, 4, 1, 1, *lengths)
    add("ms.MaxpoolWithMask", floats(2, 2, *lengths), visible, **window)
add("ms.UnfoldTensor", floats(2, 7, 3), dim=1, size=3, step=2)
add("ms.UnfoldTensor", integers(np.int64, 0, 99, 2, 5), size=5)

# Matrices.
for metric in ("sqeuclidean", "euclidean"):
    add("ms.CDist", floats(3, 5), floats(4, 5), metric=metric)
add(
    "ms.CDist",
    floats(3, 300).astype(np.float64),
    floats(2, 300).astype(np.float64),
    metric="euclidean",
)
add("ms.Inverse", floats(2, 4, 4))
add("ms.Inverse", floats(3, 3).astype(np.float64))
add("ms.DynamicTimeWarping", floats(5, 9))
add("ms.DynamicTimeWarping", integers(np.float32, 0, 2, 1, 8, 6))

# Text.
LINES = texts(["The red fox, a hen.", "", "Grüße aus Köln"], ["a b  c", "x1_y2;zz", "日本語 です"])
PADDED = {"pad_value": "#", "mark": 0, "mincharnum": 1}
add("ms.Tokenizer", LINES, tokenexp="[a-zA-Z0-9_]+", **PADDED)
add("ms.Tokenizer", LINES, tokenexp=r"\b\w\w+\b", **PADDED)
add("ms.Tokenizer", LINES, tokenexp=r"\b\w|\w\w\w|\pL*", **PADDED | {"mincharnum": 2, "mark": 1})
add("ms.Tokenizer", LINES, tokenexp=r"^\w+|\p{Lo}+", **PADDED)
add("ms.Tokenizer", LINES[0], tokenexp=".", **PADDED | {"mark": 1})
add("ms.Tokenizer", LINES, separators=[""], **PADDED)
add("ms.Tokenizer", LINES, separators=[" ", "[.,;]", "ü|üß"], **PADDED | {"mincharnum": 2})
add("ms.Tokenizer", LINES, separators=[r"\s*", "^a"], **PADDED | {"mark": 1})
add("ms.Tokenizer", texts("", " "), separators=[" "], **PADDED | {"mark": 1})
add("ms.Tokenizer", np.empty((2, 0), object), tokenexp="a", **PADDED)
add("ms.MurmurHash3", LINES, seed=42, positive=1)
for dtype in (np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64):
    add("ms.MurmurHash3", integers(dtype, 0, 1 << 30, 2, 3), seed=-7, positive=0)
# None is empty: ORT leaves the result for such a word uninitialised.
WORDS = int32s([3, 1, 4, 1, 5], [2, 0, 0, 0, 0], [5, 0, 2, 6, 0])
SIZES = {"embedding_size": 4, "conv_window_size": 2, "char_embedding_size": 3}
add("ms.WordConvEmbedding", WORDS, floats(4, 1, 2, 3), floats(4), floats(7, 3), **SIZES)
TOKENS = np.int64([[1, 2, 3, 1, 2, 4, 1, 2], [5, 5, 5, 0, 1, 2, 3, 4]])
for size in (1, 3, 9, 10):
    add("ms.NGramRepeatBlock", TOKENS, Fed(floats(2, 6)), ngram_size=size)
SOURCE = np.int64([1, 5, 3, 4, 5, 6, 7, 2])
add("ms.BifurcationDetector", SOURCE, [2], np.int64(0), outputs=2)
for previous, predicted in (
    (0, [1, 5, 9, 4, 5, 6, 7, 2, 0]),
    (2, [3, 4, 5, 8, 0, 0, 0]),
    (7, [2, 9]),
):
    for least, most in ((1, 3), (2, 2)):
        settings = {"min_ngram_size": least, "max_ngram_size": most, "outputs": 2}
        add("ms.BifurcationDetector", SOURCE, [2, 1], np.int64(previous), predicted, **settings)


# The blocked layout, in cases that mean the same with either size of block.
def add_blocked(op_type, *constants, channels_last=0, **attributes):
    """The node lies between ReorderInput and ReorderOutput. A Conv adds its input to its result."""
    shape = (2, 5, 6, 28) if channels_last else (2, 28, 5, 6)
    add(f"ms.nchwc.{op_type}", floats(*shape), *constants, **attributes)
    graph = next(reversed(CASES.values())).model.graph
    graph.initializer.append(numpy_helper.from_array(np.int64(16), "nchwc_block_size"))
    nodes = graph.node
    nodes[0].input[0], nodes[0].output[0] = "blocked", "result"
    if op_type == "Conv":
        nodes[0].input.append("blocked")
    settings = {"domain": "com.microsoft.nchwc", "channels_last": channels_last}
    nodes.insert(0, helper.make_node("ReorderInput", ["x0"], ["blocked"], **settings))
    nodes.append(helper.make_node("ReorderOutput", ["result"], ["y0"], channels=28, **settings))


add_blocked("GlobalAveragePool", channels_last=1)
add_blocked("GlobalMaxPool")
add_blocked("MaxPool", **DILATED, ceil_mode=1, storage_order=0)
add_blocked("MaxPool", **SAME)
add_blocked("AveragePool", **STRIDED, dilations=[1, 1], ceil_mode=0, count_include_pad=1)
add_blocked("AveragePool", **SAME)
add_blocked("Upsample", scales=[1, 1, 3, 2])
for coordinates in ("asymmetric", "align_corners", "half_pixel"):
    settings = {"mode": "linear", "coordinate_transformation_mode": coordinates}
    add_blocked("Upsample", scales=[1, 1, 2, 3], **settings)
DEPTHWISE = np.tile(floats(8), 36).reshape(32, 1, 3, 3), floats(32)
add_blocked("Conv", *DEPTHWISE, group=32, **SAME, activation="HardSwish")
add_blocked(
    "Conv",
    *DEPTHWISE,
    group=32,
    pads=[2, 1, 2, 1],
    strides=[1, 1],
    dilations=[2, 1],
    activation="LeakyRelu",
    activation_params=[0.25],
)
