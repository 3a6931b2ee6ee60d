"""For each operator, nodes that can be made to run as long as one likes.

An operator that shares its rows among threads can stop between them, and must also stop within one.
So where it has rows, it gets one case with many short rows and one with a single long row.
"""

from functools import partial
from math import isqrt

import numpy as np
import onnx.parser
from long_runs import Case, Weight, noise
from onnx import TensorProto, numpy_helper
from search_models import encoder_and_decoder, gpt

CASES: dict[str, Case] = {}

BRIEF = {
    *("Shape", "Size"),  # They read no elements.
    *("Constant", "If"),  # They hand on what the model holds, or what other nodes make.
    # They pass references along.
    *("Optional", "OptionalGetElement", "OptionalHasElement", "SequenceAt", "SequenceConstruct"),
    *("SequenceEmpty", "SequenceErase", "SequenceInsert", "SequenceLength"),
    "ai.onnx.ml.DictVectorizer",  # Quicker than its caller can hand it the map.
}
"""The operators that cannot run long."""

floats = partial(noise, np.float32)
octets = partial(noise, np.uint8)
indices = partial(noise, np.int64)
mask = partial(noise, np.bool_)


def add(operators, operands, label="", outputs=1, version=None, then=None, **attributes):
    for name in operators.replace("ms.", "com.microsoft.").replace("ml.", "ai.onnx.ml.").split():
        key = f"{name}, {label}" if label else name
        assert key not in CASES, key
        CASES[key] = Case(name, operands, attributes, outputs, version, then)


def add_rows(operators, operands, **settings):
    """`operands` takes the number of rows and their length."""
    add(operators, lambda n: operands(n // 4, 4), "short rows", **settings)
    add(operators, lambda n: operands(1, n), "one row", **settings)


def side(n):
    return isqrt(n) // 32 * 32


def square(n, kind=floats):
    return kind(side(n), side(n))


def image(n, channels=1, kind=floats):
    return kind(1, channels, isqrt(n // channels) // 2 * 2, isqrt(n // channels) // 2 * 2)


def texts(count, text):
    return np.array([text] * count, object)


def graph(text):
    return onnx.parser.parse_graph(text)


SCALE, ZERO = 0.01, np.uint8(3)

# Elementwise.
add(
    """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Clip Cos Cosh Dropout Elu Erf Exp Expm1 Floor
    Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Log1p Mish Neg Reciprocal Relu Round Selu
    Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu ms.FastGelu
    ms.Gelu ms.QuickGelu ml.Binarizer Bernoulli RandomNormalLike RandomUniformLike""",
    lambda n: [floats(n)],
)
add(
    """Add Div Equal GeGLU Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul PRelu Pow
    Sub Sum SwiGLU ms.BiasGelu""",
    lambda n: [floats(n), floats(n)],
)
add("Add", lambda n: [floats(n // 2, 1), floats(2)], "broadcast")
add("And Or Xor", lambda n: [mask(n // 2, 1), mask(2)])
add("Not", lambda n: [np.zeros(8 * n, bool)])  # Bytes go quickly.
add("BitwiseAnd BitwiseOr BitwiseXor", lambda n: [indices(n), indices(n)])
add("BitwiseNot", lambda n: [indices(n)])
add("BitShift", lambda n: [indices(n), indices(n)], direction="LEFT")
add("BitCast", lambda n: [floats(n)], to=TensorProto.INT32)
add("Where", lambda n: [mask(n), floats(n), floats(n)])
add("Cast", lambda n: [floats(n)], "to half", to=TensorProto.FLOAT16)
add("Cast", lambda n: [floats(n)], "to text", then="Size", to=TensorProto.STRING)
add("CastLike", lambda n: [floats(n), indices(1)])
add("Dropout", lambda n: [floats(n), 0.5, True], "training", outputs=2)
add("QuantizeLinear ms.QuantizeLinear", lambda n: [floats(n), SCALE, ZERO])
add("DequantizeLinear ms.DequantizeLinear", lambda n: [octets(n), SCALE, ZERO])
add_rows("DequantizeLinear", lambda r, c: [octets(r, c), floats(r, -(-c // 2))], block_size=2)
add("DynamicQuantizeLinear", lambda n: [floats(n)], outputs=3)
add("ms.QLinearAdd ms.QLinearMul", lambda n: [octets(n), SCALE, ZERO] * 2 + [SCALE, ZERO])
add("ms.QLinearLeakyRelu ms.QLinearSigmoid", lambda n: [octets(n), SCALE, ZERO, SCALE, ZERO])
add("ms.QLinearWhere", lambda n: [mask(n), *[octets(n), SCALE, ZERO] * 2, SCALE, ZERO])
add("Pack", lambda n: [octets(n)], bits=7)
add("Unpack", lambda n: [octets(n // 2), n // 2 * 2], bits=4)
add(
    "DequantizePacked",
    lambda n: [octets(n // 34 * 34)],
    format="gguf:q8_0",
    shape=lambda n: [n // 34 * 32],
)

# Making and moving data. A size that is fed keeps the node from being folded.
add("Identity Flatten Squeeze", lambda n: [floats(1, n)])
add("Reshape", lambda n: [floats(1, n), [-1]])
add("Unsqueeze", lambda n: [floats(n), [0]])
add("ConstantOfShape", lambda n: [np.array([n])])
add("Range", lambda n: [np.array(0), n, 1])
add("RandomNormal RandomUniform", lambda n: [], shape=lambda n: [n])
add("BlackmanWindow HammingWindow HannWindow", lambda n: [np.array(n)])
add("MelWeightMatrix", lambda n: [np.array(side(n)), 2 * side(n) - 2, 16000, 0.0, 8000.0])
add("EyeLike Transpose Trilu", lambda n: [square(n)])
add("Transpose", lambda n: [floats(n // 3, 3)], "three columns")
add("Trilu", lambda n: [floats(1, n)], "one row")
add("Slice", lambda n: [floats(n), [-1], [0], [0], [-1]])
add("Split", lambda n: [floats(n // 2, 2)], outputs=2, axis=1, num_outputs=2)
add_rows("Concat", lambda r, c: [floats(r, c // 2)] * 2, axis=1)
add("ms.QLinearConcat", lambda n: [SCALE, ZERO, *[octets(n // 2), SCALE, ZERO] * 2], axis=0)
add("Expand", lambda n: [floats(2), [n // 2, 2]])
add("Tile", lambda n: [floats(2), [n // 2]])
add_rows("Pad", lambda r, c: [floats(r, c // 2), [0, c // 4] * 2], mode="reflect")
add("Pad", lambda n: [image(n, 4), [0, 0, 1, 1] * 2], "image")
add("CenterCropPad", lambda n: [floats(n // 2), [n]])
add("DepthToSpace SpaceToDepth", lambda n: [image(n, 4)], blocksize=2)
add("Gather", lambda n: [floats(100), indices(n)], "elements")
add("Gather", lambda n: [floats(1, n), indices(1) * 0], "one row")
add("GatherElements ml.ArrayFeatureExtractor", lambda n: [floats(100), indices(n)])
add("GatherND", lambda n: [floats(100), indices(n, 1)])
add("ScatterElements", lambda n: [floats(100), indices(n), floats(n)], reduction="add")
add("ScatterElements", lambda n: [floats(100), indices(n), floats(n)], "mean", reduction="mean")
add("Scatter", lambda n: [floats(100), indices(n), floats(n)], version=10)
add("ScatterND", lambda n: [floats(100), indices(n, 1), floats(n)], "elements")
add("ScatterND", lambda n: [floats(1, n), [[0]], floats(1, n)], "one row", reduction="add")
add("TensorScatter", lambda n: [floats(1, n, 1), floats(1, n, 1)])
add("OneHot", lambda n: [indices(n // 2), 2, [0.0, 1.0]], "many indices")
add("OneHot", lambda n: [indices(1), n, [0.0, 1.0]], "one index")
add("NonZero", lambda n: [mask(n)])
add("Compress", lambda n: [floats(n), mask(n)])
add("ReverseSequence", lambda n: [floats(n, 1), np.array([n])])
add(
    "ms.GatherBlockQuantized",
    lambda n: [octets(100, 16), indices(n // 16), floats(100, 1)],
    bits=8,
    block_size=16,
)

# Along axes.
add_rows(
    """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare""",
    lambda r, c: [floats(r, c), [1]],
)
add("ReduceSum ReduceMax", lambda n: [floats(n // 4, 4), [0]], "long columns")
add("ArgMax ArgMin", lambda n: [floats(n // 4, 4)], "long columns")
add_rows("ArgMax ArgMin Hardmax LogSoftmax Softmax", lambda r, c: [floats(r, c)], axis=1)
add("Softmax", lambda n: [floats(n // 4, 4)], "long columns", axis=0)
add_rows("LpNormalization ml.Normalizer", lambda r, c: [floats(r, c)])
add_rows("MeanVarianceNormalization", lambda r, c: [floats(r, c)], axes=[1])
add_rows("CumProd CumSum", lambda r, c: [floats(r, c), 1])
add_rows("LogCumSumExp", lambda r, c: [floats(r, c)], axis=1)
add_rows("ms.QLinearSoftmax", lambda r, c: [octets(r, c), SCALE, ZERO, SCALE, ZERO], opset=13)
add_rows("GlobalAveragePool GlobalLpPool GlobalMaxPool", lambda r, c: [floats(1, r, c)])
add("ms.QLinearGlobalAveragePool", lambda n: [image(n, 1, octets), SCALE, ZERO, SCALE, ZERO])
add_rows(
    "LayerNormalization RMSNormalization SimplifiedLayerNormalization",
    lambda r, c: [floats(r, c), floats(c)],
)
add_rows(
    "ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization",
    lambda r, c: [floats(1, r, c), floats(1, r, c), floats(c)],
)
add_rows("InstanceNormalization", lambda r, c: [floats(r, 1, c), floats(1), floats(1)])
add_rows("GroupNormalization", lambda r, c: [floats(r, 1, c), floats(1), floats(1)], num_groups=1)
add("BatchNormalization", lambda n: [floats(1, 1, n), *[[1.0]] * 4])
add(
    "BatchNormalization",
    lambda n: [floats(1, 1, n), *[[1.0]] * 4],
    "training",
    outputs=3,
    training_mode=1,
)
add("LRN", lambda n: [floats(1, 2, n // 2)], "long rows", size=3)
add("LRN", lambda n: [floats(1, isqrt(n) * 16, 1)], "wide window", size=2**20)
add(
    "ms.EmbedLayerNormalization",
    lambda n: [
        noise(np.int32, n // 64, 16),
        None,
        floats(100, 4),
        floats(16, 4),
        None,
        *[floats(4)] * 2,
    ],
)
add(
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    lambda n: [floats(n // 2, 2), mask(n // 2).astype(np.int64)],
)
add("TopK", lambda n: [floats(n), [n]], "all of one row", outputs=2)
add("TopK", lambda n: [floats(n), [5]], "five of one row", outputs=2)
add("TopK", lambda n: [floats(n // 4, 4), [2]], "short rows", outputs=2)
add("Unique", lambda n: [floats(n)], outputs=4)
add("Unique", lambda n: [floats(n // 4, 4)], "slices", outputs=4, axis=0, sorted=0)
add("Multinomial", lambda n: [floats(1, n)], "many classes")
add("Multinomial", lambda n: [floats(1, 100)], "many samples", sample_size=lambda n: n)
add("DFT", lambda n: [floats(1, 1 << n.bit_length() - 1, 1)], "power of two")
add("DFT", lambda n: [floats(1, n // 14 * 7, 1)], "other length")
add("DFT", lambda n: [floats(n // 4, 4, 1)], "short rows")
add("STFT", lambda n: [floats(1, n, 1), 16, floats(16)], "short frames")
add("STFT", lambda n: [floats(1, n, 1), 1, floats(n)], "one frame")

# Products.
add("MatMul Gemm ms.FusedMatMul", lambda n: [square(n), square(n)])
add("MatMul", lambda n: [square(n), Weight(square(n))], "weights")
add("MatMul", lambda n: [floats(1, n // 16), floats(n // 16)], "one dot")
add("MatMul", lambda n: [floats(1, 2), floats(2, n // 2)], "one row")
add("MatMul", lambda n: [floats(n // 4, 2, 2)] * 2, "small matrices")
add("Gemm", lambda n: [floats(n, 1), floats(1, 1), floats(1)], "scaled", alpha=2.0, beta=2.0)
add("ms.FusedGemm", lambda n: [square(n), square(n)], activation="Relu")
add("Einsum", lambda n: [square(n), square(n)], equation="ij,jk->ik")
add("Einsum", lambda n: [floats(n)], "one sum", equation="i->")
add("GroupedMatMul", lambda n: [square(n), square(n)[None], np.zeros((side(n), 1), np.int64)])
add("Det", lambda n: [square(n)])
add("Det", lambda n: [floats(n // 4, 2, 2)], "small matrices")
add("MatMulInteger", lambda n: [square(n, octets), square(n, octets)])
add("MatMulInteger", lambda n: [square(n, octets), Weight(square(n, octets))], "weights")
for suffix, hold in (("", lambda x: x), ("weights", Weight)):
    add(
        "QLinearMatMul",
        lambda n, hold=hold: [
            *(square(n, octets), SCALE, ZERO),
            *(hold(square(n, octets)), SCALE, ZERO, SCALE, ZERO),
        ],
        suffix,
    )
    add(
        "ms.MatMulNBits",
        lambda n, hold=hold: [
            square(n),
            hold(octets(side(n), side(n) // 32, 16)),
            hold(floats(side(n), side(n) // 32)),
        ],
        suffix,
        K=side,
        N=side,
        block_size=32,
        accuracy_level=4 if suffix else 0,
    )
add("ms.QGemm", lambda n: [square(n, octets), SCALE, ZERO] * 2)
add("ms.MatMulIntegerToFloat", lambda n: [square(n, octets), square(n, octets), SCALE, SCALE])
add("ms.DynamicQuantizeMatMul", lambda n: [square(n), square(n, octets), SCALE])
add(
    "ms.MatMulBnb4",
    lambda n: [floats(1, side(n)), octets(side(n) ** 2 // 2), floats(side(n) ** 2 // 16)],
    K=side,
    N=side,
    block_size=16,
    quant_type=1,
)

# Windows and images.
WIDE = {"kernel_shape": lambda n: [isqrt(n) // 8] * 2}
add("AveragePool LpPool MaxPool", lambda n: [image(n, 4)], "small window", kernel_shape=[3, 3])
add("AveragePool LpPool MaxPool", lambda n: [image(n // 16, 1)], "large window", **WIDE)
add(
    "AveragePool LpPool MaxPool",
    lambda n: [floats(1, 1, n)],
    "one window",
    kernel_shape=lambda n: [n],
)
add("MaxPool", lambda n: [image(n)], "indices", outputs=2, kernel_shape=[3, 3])
add("ms.NhwcMaxPool", lambda n: [octets(1, side(n), side(n), 1)], kernel_shape=[3, 3])
add(
    "ms.QLinearAveragePool",
    lambda n: [image(n, 4, octets), SCALE, ZERO, SCALE, ZERO],
    kernel_shape=[3, 3],
)
add("MaxUnpool", lambda n: [floats(1, 1, n), indices(1, 1, n)], kernel_shape=[1])
add("Conv", lambda n: [image(n, 64), Weight(floats(64, 64, 3, 3))], "Winograd")
add("Conv", lambda n: [image(n, 64), floats(64, 64, 5, 5)], kernel_shape=[5, 5])
add("Conv", lambda n: [image(n, 8), Weight(floats(8, 1, 5, 5))], "depthwise", group=8)
add("Conv", lambda n: [floats(1, 1, n // 32), Weight(floats(32, 1, 9))], "signal")
add("Conv", lambda n: [floats(1, 1, n // 16), floats(1, 1, n // 16)], "one window")
add("ms.FusedConv", lambda n: [image(n, 8), Weight(floats(8, 8, 3, 3))], activation="Relu")
add("ConvInteger", lambda n: [image(n, 8, octets), Weight(octets(8, 8, 5, 5))])
add(
    "QLinearConv ms.QLinearConv",
    lambda n: [image(n, 8, octets), SCALE, ZERO, octets(8, 8, 3, 3), SCALE, ZERO, SCALE, ZERO],
)
add("ConvTranspose", lambda n: [image(n // 16, 16), Weight(floats(16, 16, 4, 4))], "weights")
add("ConvTranspose", lambda n: [floats(1, 1, isqrt(n) * 4)] * 2, "long kernel")
add("Col2Im", lambda n: [floats(1, 2, n // 2), [n // 2 + 1], [2]])
add("DeformConv", lambda n: [image(n // 2), floats(1, 1, 1, 1), image(n // 2 * 2, 2)])
add("CausalConvWithState", lambda n: [floats(1, 1, n), floats(1, 1, 4)], outputs=2)
add("Resize", lambda n: [image(n // 4), None, [1.0, 1.0, 2.0, 2.0]], "nearest")
add("Resize", lambda n: [image(n // 4), None, [1.0, 1.0, 2.0, 2.0]], "cubic", mode="cubic")
add("Resize", lambda n: [floats(n), None, None, [1]], "to one", mode="linear", antialias=1)
add("Upsample", lambda n: [floats(n // 2), [2.0]], version=9, mode="linear")
add("GridSample", lambda n: [floats(1, 1, 8, 8), floats(1, 1, n // 2, 2)], "points", mode="cubic")
add("GridSample", lambda n: [floats(1, n // 4, 2, 2), floats(1, 1, 1, 2)], "channels")
add("AffineGrid", lambda n: [floats(1, 2, 3), [1, 1, 1, n // 2]])
add(
    "RoiAlign",
    lambda n: [floats(1, 1, 8, 8), floats(1, 4), [0]],
    "one region",
    sampling_ratio=isqrt,
)
add("RoiAlign", lambda n: [floats(1, 1, 8, 8), floats(n // 4, 4), np.zeros(n // 4, np.int64)])
add("MaxRoiPool", lambda n: [image(n), [[0.0, 0, 0, 1e4, 1e4]]], pooled_shape=[1, 1])
add("NonMaxSuppression", lambda n: [floats(1, n // 4, 4), floats(1, 1, n // 4), [1]], "sorting")
add("NonMaxSuppression", lambda n: [floats(1, n // 64, 4), floats(1, 1, n // 64), [n], [1.0]])


# Sequences of steps.
def recurrent(gates, hold, steps, batch, width):
    weights = hold(floats(1, gates * width, width))
    return [floats(steps, batch, width), weights, weights]


for operator, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
    for suffix, hold in (("", lambda x: x), (", weights", Weight)):
        layer = partial(recurrent, gates, hold)
        add(operator, lambda n, layer=layer: layer(n // 32, 1, 8), f"many steps{suffix}")
        add(operator, lambda n, layer=layer: layer(1, n // 1024, 256), f"one step{suffix}")
add(
    "ms.DynamicQuantizeLSTM",
    lambda n: [
        *(floats(n // 32, 1, 8), octets(1, 8, 32), octets(1, 8, 32), *[None] * 5),
        *[[SCALE], Weight(octets(1))] * 2,
    ],
    hidden_size=8,
)
add("Attention ai.onnx.preview.FlexAttention", lambda n: [floats(1, 1, side(n), 32)] * 3)
add("Attention", lambda n: [floats(1, 1, 1, 4), *[floats(1, 1, n // 4, 4)] * 2], "one query")
add("ms.MultiHeadAttention", lambda n: [floats(1, side(n), 32)] * 3, num_heads=1)
add(
    "ms.GroupQueryAttention",
    lambda n: [
        *[floats(1, side(n), 32)] * 3,
        None,
        None,
        np.int32([side(n) - 1]),
        np.int32(side(n)),
    ],
    outputs=3,
    num_heads=1,
    kv_num_heads=1,
)
add(
    "ms.Attention",
    lambda n: [floats(1, side(n), 32), Weight(floats(32, 96)), floats(96)],
    num_heads=1,
)
add(
    "ms.QAttention",
    lambda n: [octets(1, side(n), 32), octets(32, 96), floats(96), SCALE, SCALE],
    num_heads=1,
)
add("RotaryEmbedding", lambda n: [floats(1, 1, n // 8, 8), *[floats(1, n // 8, 4)] * 2])
add(
    "ms.RotaryEmbedding",
    lambda n: [floats(1, 1, n // 8, 8), indices(1, n // 8), *[floats(100, 4)] * 2],
)
add(
    "LinearAttention",
    lambda n: [floats(1, n // 16, 16)] * 3,
    outputs=2,
    q_num_heads=1,
    kv_num_heads=1,
    update_rule="linear",
)
# The operators that only language models use.
add(
    "ms.DecoderMaskedMultiHeadAttention",
    lambda n: [floats(1, 1, 4), *[floats(1, 1, n // 4, 4)] * 2],
    num_heads=1,
)
add(
    "ms.GroupQueryAttention",
    lambda n: [
        *[floats(1, 1, 32)] * 3,
        *[octets(1, 1, n // 32, 16)] * 2,
        np.int32([n // 32]),
        np.int32(n // 32 + 1),
        *[None] * 5,
        [SCALE],
        [SCALE],
    ],
    "sliding nibbles",
    outputs=3,
    num_heads=1,
    kv_num_heads=1,
    sliding_window_cache=1,
    local_window_size=lambda n: n // 32,
    kv_cache_bit_width=4,
    k_quant_type="PER_TENSOR",
    v_quant_type="PER_TENSOR",
)
add(
    "ms.SparseAttention",
    lambda n: [
        *[floats(1, side(n), 32)] * 3,
        *[floats(1, 1, side(n), 32)] * 2,
        np.int32([[0, 1]]),
        np.int32([[0]]),
        np.int32(side(n)),
        np.int32([side(n)]),
    ],
    num_heads=1,
    kv_num_heads=1,
    sparse_block_size=side,
)
add(
    "ms.MRotaryEmbedding",
    lambda n: [floats(1, 1, n // 8, 8), indices(3, 1, n // 8), *[floats(100, 4)] * 2],
    mrope_section=[2, 1, 1],
)
add(
    "ms.LinearAttention",
    lambda n: [floats(1, n // 16, 16)] * 3,
    q_num_heads=1,
    kv_num_heads=1,
    update_rule="linear",
)
add(
    "ms.GatedDeltaNet",
    lambda n: [floats(1, n // 16, 1, 16)] * 3,
    update_rule="linear",
    qk_l2_norm=1,
)
add(
    "ms.CausalConvWithState",
    lambda n: [floats(1, n // 4, 4), floats(4, 1, 4)],
    outputs=2,
    channels_last=1,
)
add(
    "ms.VarlenCausalConvWithState",
    lambda n: [floats(n, 1), floats(1, 1, 4), np.int32([0, n]), None, floats(1, 1, 3)],
    outputs=2,
)
add("ms.LinearAttentionGate", lambda n: [floats(1, n // 4, 4), floats(4), floats(4)])
add("ms.GatedRMSNorm", lambda n: [floats(n // 4, 4), floats(4), floats(n // 4, 4)])
add("ms.GatedAdd", lambda n: [*[floats(n // 4, 4)] * 2, floats(n // 4, 1)])
add("ms.ScaledSiLU ms.BranchwiseRMSNorm", lambda n: [floats(n // 4, 4)])
add("ms.HyperConnectionPreMix", lambda n: [floats(n // 16, 4, 4), floats(n // 16, 4)])
add("ms.HyperConnectionPostMix", lambda n: [floats(n // 16, 4, 4), *[floats(n // 16, 4)] * 2])
add(
    "ms.EngramGate",
    lambda n: [*[floats(1, n // 8, 2, 4)] * 2, floats(1, n // 8, 4), *[floats(2, 4)] * 2],
)
add_rows(
    "ms.MoE",
    lambda rows, length: [
        floats(rows, length),
        floats(rows, 1),
        floats(1, 1, length),
        None,
        floats(1, length, 1),
    ],
)
add(
    "ms.QMoE",
    lambda n: [
        floats(4, side(n)),
        floats(4, 1),
        *[octets(1, side(n), side(n) // 2), floats(1, side(n)), None] * 2,
    ],
)
add_rows("ms.MoEGroupRouter", lambda rows, length: [floats(rows, length), floats(length)], top_k=2)
RUNS = {"max_ngram_size": 3, "n_head_per_ngram": 1, "pad_id": 0}
add("ms.NGramHashMapping", lambda n: [indices(1, n // 2), [3, 5, 7], [11, 13]], **RUNS)
add(
    "ms.VarlenNGramHashMapping",
    lambda n: [indices(n // 2), [3, 5, 7], [11, 13], np.int32([0, n // 2])],
    **RUNS,
)
ENDLESS = {"eos_token_id": -1, "pad_token_id": 0, "decoder_start_token_id": 1}
ONE_BEAM = None, np.int32([1]), np.int32([1])
add(
    "ms.GreedySearch ms.Sampling",
    lambda n: [np.ones((n // 256, 1), np.int32), np.int32([16])],
    decoder=gpt(),
    **ENDLESS,
)
add(
    "ms.BeamSearch",
    lambda n: [np.ones((n // 256, 1), np.int32), np.int32([16]), *ONE_BEAM],
    decoder=gpt(),
    **ENDLESS,
)
add(
    "ms.WhisperBeamSearch",
    lambda n: [floats(1, 4, 8), np.int32([side(n)]), *ONE_BEAM],
    **encoder_and_decoder("whisper"),
    **ENDLESS,
)

add(
    "Loop",
    lambda n: [np.array(n // 16), True],
    body=graph("b (int64 i, bool go) => (bool on, int64 j) { on = Identity(go) j = Neg(i) }"),
)
add(
    "Scan",
    lambda n: [floats(n // 16, 1)],
    num_scan_inputs=1,
    body=graph("b (float[1] x) => (float[1] y) { y = Neg(x) }"),
)
add(
    "SequenceMap",
    lambda n: [(floats(n // 64),) * 64],
    then="SequenceLength",
    body=graph("b (float[n] x) => (float[n] y) { y = Tan(x) }"),
)
add("SplitToSequence", lambda n: [floats(n // 16)], then="SequenceLength")
add("ConcatFromSequence", lambda n: [(floats(n // 2),) * 2], axis=0)

# Text.
add(
    "StringConcat",
    lambda n: [texts(side(n) // 2, "a")[:, None], texts(side(n) // 2, "b")],
    then="Size",
)
add("StringSplit", lambda n: [texts(1, "a " * (n // 8))], outputs=2, then="Size")
add("StringSplit", lambda n: [texts(n // 64, "a b")], "short rows", outputs=2, then="Size")
add("StringSplit", lambda n: [texts(n // 4096, " " * 4096)], "blanks", outputs=2, then="Size")
add("StringNormalizer", lambda n: [texts(1, "a" * n)], then="Size", case_change_action="UPPER")
add("RegexFullMatch", lambda n: [texts(n // 4096, "ab" * 2048)], pattern="(a|b)*")
add("RegexFullMatch", lambda n: [texts(1, "ab" * min(n // 2, 2**21))], "one text", pattern="(a|b)*")
add_rows(
    "TfIdfVectorizer",
    lambda r, c: [indices(r, c)],
    mode="TF",
    min_gram_length=1,
    max_gram_length=2,
    max_skip_count=1,
    ngram_counts=[0, 1],
    ngram_indexes=[0, 1],
    pool_int64s=[1, 1, 2],
)

# Operators that only ONNX Runtime has.
add("Affine ParametricSoftplus ScaledTanh", lambda n: [floats(n)], version=7, alpha=2.0, beta=2.0)
add("Scale MemcpyFromHost MemcpyToHost ms.SampleOp ms.MurmurHash3", lambda n: [floats(n)])
add("ms.MurmurHash3", lambda n: [texts(1, "a" * n)], "one text")
add("ImageScaler", lambda n: [image(n)], version=7, bias=[1.0])
add("Crop", lambda n: [image(n)], version=7, border=[1, 1, 1, 1])
add("MeanVarianceNormalization", lambda n: [image(n)], "mean", version=7, normalize_variance=0)
add("DynamicSlice", lambda n: [floats(n // 2, 2), [0], [1], [1]], version=9)
add("ms.ExpandDims", lambda n: [floats(n), np.int32(0)])
add("ms.GatherND", lambda n: [floats(100), indices(n, 1)])
add("ms.GridSample", lambda n: [floats(1, 1, 8, 8), floats(1, 1, n // 2, 2)])
add("ms.Pad", lambda n: [floats(n // 2), [n // 4] * 2], mode="reflect")
add("ms.Range", lambda n: [np.array(0), n])
add("ms.Trilu ms.Inverse ms.DynamicTimeWarping", lambda n: [square(n)])
add("ms.Inverse", lambda n: [floats(n // 4, 2, 2)], "small matrices")
add("ms.DynamicTimeWarping", lambda n: [floats(1, n // 4)], "one row")
add("ms.UnfoldTensor", lambda n: [floats(n // 2)], size=2)
add("ms.Unique", lambda n: [floats(n)], outputs=3)
add("ms.TransposeMatMul ms.CDist", lambda n: [square(n), square(n)])
add("ms.CDist", lambda n: [floats(1, n)] * 2, "one pair")
add("ms.MatMulInteger16", lambda n: [np.ones((side(n), side(n)), np.int16)] * 2)
add(
    "ms.ConvTransposeWithDynamicPads",
    lambda n: [image(n // 16, 16), Weight(floats(16, 16, 4, 4)), [1, 1, 1, 1]],
)
add_rows(
    "ms.CropAndResize",
    lambda r, c: [image(64), floats(1, 4), np.int32([0]), np.int32([r, c])],
)
add(
    "ms.MaxpoolWithMask",
    lambda n: [image(n), np.ones(image(n).shape, np.int32)],
    kernel_shape=[3, 3],
)
add(
    "ms.QEmbedLayerNormalization",
    lambda n: [
        *(noise(np.int32, n // 64, 16), None, octets(100, 4), octets(16, 4), None),
        *(octets(4), octets(4), None, SCALE, SCALE, None, SCALE, SCALE),
        *(ZERO, ZERO, None, ZERO, ZERO),
    ],
)
add_rows(
    "ms.AttnLSTM",
    lambda r, c: [
        *(floats(r // 16 + 2, 1, 1), floats(1, 4, 2), floats(1, 4, 1), *[None] * 5),
        *(floats(1, 1, 1), floats(1, 1, 1), floats(1, 1), floats(1, c, 1)),
    ],
)
add_rows(
    "ms.WordConvEmbedding",
    lambda r, c: [np.ones((r, c), np.int32), floats(2, 1, 2, 1), floats(2), floats(2, 1)],
)
add_rows("ms.NGramRepeatBlock", lambda r, c: [indices(r, c) % 2, floats(r, 2)], ngram_size=2)
add("ms.BifurcationDetector", lambda n: [indices(n), [-1], [0]], outputs=2)
TOKENS = {"then": "Size", "mark": 0, "mincharnum": 1, "pad_value": "#"}
add("ms.Tokenizer", lambda n: [texts(n // 256, "ab cd " * 8)], tokenexp="[a-z]+", **TOKENS)
add("ms.Tokenizer", lambda n: [texts(1, "ab " * (n // 32))], "one text", separators=[" "], **TOKENS)
add(
    "ms.nchwc.GlobalAveragePool ms.nchwc.GlobalMaxPool ms.nchwc.ReorderInput",
    lambda n: [image(n, 8)],
)
add("ms.nchwc.ReorderOutput", lambda n: [image(n, 8)], channels=7, channels_last=1)
add("ms.nchwc.AveragePool ms.nchwc.MaxPool", lambda n: [image(n, 8)], kernel_shape=[3, 3])
add("ms.nchwc.Upsample", lambda n: [image(n // 4, 8)], scales=[1, 1, 2, 2])
add("ms.nchwc.Conv", lambda n: [image(n, 8), Weight(floats(8, 8, 3, 3))])

# Classical models.
add("ml.Scaler", lambda n: [floats(1, n)], offset=[1.0], scale=[2.0])
add("ml.Imputer", lambda n: [floats(1, n)], imputed_value_floats=[1.0])
add("ml.FeatureVectorizer", lambda n: [floats(n // 2, 1)], inputdimensions=[2])
add("ml.LabelEncoder", lambda n: [indices(n)], keys_int64s=[1], values_floats=[2.0])
add(
    "ml.CategoryMapper",
    lambda n: [indices(n // 4)],
    then="Size",
    cats_int64s=[1],
    cats_strings=["a"],
)
add("ml.OneHotEncoder", lambda n: [indices(n // 2)], cats_int64s=[1, 2])
add("ml.CastMap", lambda n: [{1: 2.0}], map_form="SPARSE", max_map=lambda n: n)
add("ml.ZipMap", lambda n: [floats(n // 32, 2)], then="SequenceLength", classlabels_int64s=[0, 1])
LINEAR = {"coefficients": [1.0, 2.0]}
add("ml.LinearRegressor", lambda n: [floats(n // 2, 2)], **LINEAR)
add(
    "ml.LinearClassifier",
    lambda n: [floats(n // 2, 2)],
    outputs=2,
    classlabels_ints=[0, 1],
    **LINEAR,
)
SVM = {
    "kernel_type": "RBF",
    "kernel_params": [1.0, 0, 0],
    "support_vectors": [1.0, 2],
    "rho": [0.0],
}
add("ml.SVMRegressor", lambda n: [floats(n, 1)], n_supports=2, **SVM, **LINEAR)
add(
    "ml.SVMClassifier",
    lambda n: [floats(n // 2, 1)],
    outputs=2,
    classlabels_ints=[0, 1],
    vectors_per_class=[1, 1],
    **SVM,
    **LINEAR,
)


def deep_tree(votes, depth=500):
    """Every row goes all the way down, and the cost of a walk is far above the usual."""
    nodes = range(depth + 1)
    return {
        "nodes_treeids": [0] * len(nodes),
        "nodes_nodeids": list(nodes),
        "nodes_featureids": [0] * len(nodes),
        "nodes_values": [2.0] * len(nodes),
        "nodes_modes": ["BRANCH_LEQ"] * depth + ["LEAF"],
        "nodes_truenodeids": [node + 1 for node in nodes],
        "nodes_falsenodeids": [depth] * len(nodes),
        f"{votes}_treeids": [0],
        f"{votes}_nodeids": [depth],
        f"{votes}_ids": [0],
        f"{votes}_weights": [1.0],
    }


add("ml.TreeEnsembleRegressor", lambda n: [floats(n // 4, 1)], version=3, **deep_tree("target"))
add(
    "ml.TreeEnsembleClassifier",
    lambda n: [floats(n // 4, 1)],
    outputs=2,
    version=3,
    classlabels_int64s=[0, 1],
    **deep_tree("class"),
)
add(
    "ml.TreeEnsemble",
    lambda n: [floats(n, 1)],
    tree_roots=[0],
    leaf_targetids=[0],
    leaf_weights=numpy_helper.from_array(np.float32([1])),
    nodes_splits=numpy_helper.from_array(np.float32([0.5])),
    nodes_modes=numpy_helper.from_array(np.uint8([0])),
    **{f"nodes_{x}": [0] for x in ("featureids", "truenodeids", "falsenodeids")},
    **{f"nodes_{x}leafs": [1] for x in ("true", "false")},
)
