"""What operators.py runs: each operator at the sizes, and along the axes, that real models use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from one_node import MICROSOFT, OneNode, Random, floats, integers, mask, pixels, positive, weights
from workload import Workload

IMAGE = floats(1, 3, 224, 224)
FEATURES = floats(1, 64, 56, 56)
TOKENS = floats(1, 128, 768)
SCORES = floats(1, 12, 128, 128)
LOGITS = floats(1, 50257)
DOUBLE = [1.0, 1.0, 2.0, 2.0]
HALF = np.float16

# gpt-oss's settings.
SWIGLU: dict[str, Any] = {
    "domain": MICROSOFT,
    "k": 4,
    "normalize_routing_weights": 1,
    "activation_type": "swiglu",
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
    "swiglu_fusion": 1,
    "swiglu_limit": 7.0,
}


def _language_layers(tokens: int) -> list[tuple[str, OneNode]]:
    """gpt-oss's experts at a width of 1,024, and the layers of Qwen3.5-0.8B that have a state."""
    routed = floats(tokens, 1024), floats(tokens, 32)
    nibbles = [
        operand
        for columns in (2048, 1024)
        for operand in (
            pixels(32, columns, 512).constant(),
            weights(32, columns, 32),
            weights(32, columns),
        )
    ]
    layers = weights(8, 2048, 1024), weights(8, 2048), weights(8, 1024, 1024), weights(8, 1024)
    state = floats(1, 16, 128, 128)
    gates = Random((1, tokens, 16), np.float32, -1, 0), Random((1, tokens, 16), np.float32, 0, 1)
    joined = [Random((1, tokens, 2048), np.float32, -0.1, 0.1)] * 3
    heads = [floats(1, tokens, 16, 128)] * 3
    stateful: dict[str, Any] = {"domain": MICROSOFT, "outputs": 2}
    name = f"{tokens}-tokens"
    return [
        (name, OneNode("QMoE", *routed, *nibbles, block_size=32, **SWIGLU)),
        (
            f"{name}-int8",
            OneNode("QMoE", *routed, *nibbles, block_size=32, accuracy_level=4, **SWIGLU),
        ),
        (name, OneNode("MoE", routed[0], floats(tokens, 8), *layers, **SWIGLU)),
        (
            name,
            OneNode(
                "LinearAttention",
                *joined,
                state,
                *gates,
                q_num_heads=16,
                kv_num_heads=16,
                **stateful,
            ),
        ),
        (name, OneNode("GatedDeltaNet", *heads, None, *gates, state, qk_l2_norm=1, **stateful)),
        (
            name,
            OneNode(
                "CausalConvWithState",
                floats(1, 6144, tokens),
                weights(6144, 1, 4),
                weights(6144),
                floats(1, 6144, 3),
                activation="silu",
                **stateful,
            ),
        ),
    ]


_NODES = [
    # Moving data.
    ("to-channels-last", OneNode("Transpose", FEATURES, perm=[0, 2, 3, 1])),
    ("to-channels-first", OneNode("Transpose", floats(1, 56, 56, 64), perm=[0, 3, 1, 2])),
    ("image-to-planes", OneNode("Transpose", floats(1, 224, 224, 3), perm=[0, 3, 1, 2])),
    ("planes-to-image", OneNode("Transpose", IMAGE, perm=[0, 2, 3, 1])),
    ("bytes", OneNode("Transpose", pixels(1, 64, 56, 56), perm=[0, 2, 3, 1])),
    ("bytes-to-planes", OneNode("Transpose", pixels(1, 640, 640, 3), perm=[0, 3, 1, 2])),
    ("heads", OneNode("Transpose", floats(1, 128, 12, 64), perm=[0, 2, 1, 3])),
    ("keys", OneNode("Transpose", floats(1, 128, 12, 64), perm=[0, 2, 3, 1])),
    ("matrix", OneNode("Transpose", floats(1024, 1024))),
    ("embedding", OneNode("Gather", weights(8000, 768), integers(1, 128, below=8000))),
    ("last-axis", OneNode("Gather", TOKENS, integers(256, below=768), axis=2)),
    ("channels", OneNode("Gather", FEATURES, integers(32, below=64), axis=1)),
    ("boxes", OneNode("Gather", floats(8400, 4), integers(4000, below=8400))),
    ("one-column", OneNode("Gather", floats(1, 8400, 85), 4, axis=2)),
    ("last-axis", OneNode("GatherElements", SCORES, integers(1, 12, 128, 128, below=128), axis=3)),
    (
        "rows",
        OneNode("GatherElements", floats(1, 8400, 80), integers(1, 300, 80, below=8400), axis=1),
    ),
    ("rows", OneNode("GatherND", floats(64, 64, 256), integers(512, 2, below=64))),
    ("elements", OneNode("GatherND", floats(256, 256), integers(20000, 2, below=256))),
    (
        "rows",
        OneNode("ScatterND", floats(1024, 256), integers(128, 1, below=1024), floats(128, 256)),
    ),
    (
        "elements",
        OneNode("ScatterND", floats(256, 256), integers(20000, 2, below=256), floats(20000)),
    ),
    (
        "add",
        OneNode(
            "ScatterElements",
            floats(1000, 64),
            integers(2000, 64, below=1000),
            floats(2000, 64),
            reduction="add",
        ),
    ),
    ("constant", OneNode("Pad", FEATURES, [0, 0, 1, 1] * 2)),
    ("reflect", OneNode("Pad", FEATURES, [0, 0, 3, 3] * 2, mode="reflect")),
    ("edge", OneNode("Pad", IMAGE, [0, 0, 2, 2] * 2, mode="edge")),
    ("channels-last", OneNode("Pad", floats(1, 112, 112, 32), [0, 0, 0, 0, 0, 1, 1, 0])),
    ("audio", OneNode("Pad", floats(1, 48000), [0, 200] * 2, mode="reflect")),
    ("channels", OneNode("Slice", FEATURES, [32], [64], [1])),
    ("half-heads", OneNode("Slice", floats(1, 12, 128, 64), [32], [64], [3])),
    ("every-other", OneNode("Slice", floats(1, 3, 640, 640), [0, 0], [640, 640], [2, 3], [2, 2])),
    ("reversed", OneNode("Slice", TOKENS, [-1], [-769], [2], [-1])),
    ("boxes", OneNode("Slice", floats(1, 8400, 85), [0], [4], [2])),
    ("thirds", OneNode("Split", floats(1, 128, 2304), outputs=3, axis=2, num_outputs=3)),
    ("channels", OneNode("Concat", FEATURES, FEATURES, axis=1)),
    ("cache", OneNode("Concat", floats(1, 12, 128, 64), floats(1, 12, 1, 64), axis=2)),
    ("half-heads", OneNode("Concat", *[floats(1, 12, 128, 32)] * 2, axis=3)),
    ("coordinates", OneNode("Concat", *[floats(1, 8400, 1)] * 4, axis=2)),
    ("heads", OneNode("Expand", floats(1, 4, 1, 256, 64), [1, 4, 4, 256, 64])),
    ("last-axis", OneNode("Expand", floats(1, 128, 1), [1, 128, 768])),
    ("rows", OneNode("Tile", floats(1, 300, 256), [4, 1, 1])),
    ("last-axis", OneNode("Tile", floats(1, 8400, 1), [1, 1, 16])),
    ("blocks-first", OneNode("DepthToSpace", FEATURES, blocksize=2)),
    ("pixel-shuffle", OneNode("DepthToSpace", floats(1, 27, 128, 128), blocksize=3, mode="CRD")),
    ("image", OneNode("SpaceToDepth", IMAGE, blocksize=2)),
    ("mask", OneNode("Trilu", floats(512, 512))),
    ("labels", OneNode("OneHot", integers(256, below=1000), 1000, [0.0, 1.0])),
    ("mask", OneNode("NonZero", mask(256, 256))),
    # Elementwise.
    ("same-shape", OneNode("Add", FEATURES, FEATURES)),
    ("bias", OneNode("Add", TOKENS, weights(768))),
    ("mask", OneNode("Add", SCORES, floats(1, 1, 1, 128))),
    ("int64", OneNode("Add", *[integers(256, 256, below=1000)] * 2)),
    ("channels", OneNode("Mul", FEATURES, floats(1, 64, 1, 1))),
    ("outer", OneNode("Mul", floats(512, 1), floats(1, 512))),
    ("short-rows", OneNode("Sub", floats(1, 224, 224, 3), weights(3))),
    ("rows", OneNode("Div", TOKENS, positive(1, 128, 1))),
    ("cube", OneNode("Pow", TOKENS, 3.0)),
    ("fraction", OneNode("Pow", positive(128, 768), 0.3)),
    ("features", OneNode("Relu", FEATURES)),
    ("features", OneNode("LeakyRelu", FEATURES)),
    ("channels", OneNode("PRelu", FEATURES, weights(64, 1, 1))),
    ("features", OneNode("HardSwish", FEATURES)),
    ("features", OneNode("Sigmoid", FEATURES)),
    ("tokens", OneNode("Tanh", TOKENS)),
    ("tokens", OneNode("Gelu", TOKENS)),
    ("tokens", OneNode("Softplus", TOKENS)),
    ("tokens", OneNode("Exp", TOKENS)),
    ("tokens", OneNode("Log", positive(128, 768))),
    ("tokens", OneNode("Sin", TOKENS)),
    ("tokens", OneNode("Floor", TOKENS)),
    ("scalar", OneNode("Greater", FEATURES, 0.0)),
    ("same-shape", OneNode("Less", FEATURES, FEATURES)),
    ("int64", OneNode("Equal", integers(512, 1, below=16), integers(1, 512, below=16))),
    ("masks", OneNode("And", mask(1, 1, 512, 512), mask(1, 1, 1, 512))),
    ("mask", OneNode("Not", mask(512, 512))),
    ("same-shape", OneNode("Where", mask(1, 128, 768), TOKENS, TOKENS)),
    ("mask", OneNode("Where", mask(1, 1, 128, 128), SCORES, -1e4)),
    ("int64", OneNode("Where", mask(256, 256), integers(256, 256, below=1000), 0)),
    ("bytes-to-float", OneNode("Cast", pixels(1, 3, 640, 640), to=TensorProto.FLOAT)),
    ("float-to-int64", OneNode("Cast", TOKENS, to=TensorProto.INT64)),
    ("bool-to-float", OneNode("Cast", mask(512, 512), to=TensorProto.FLOAT)),
    ("float-to-half", OneNode("Cast", TOKENS, to=TensorProto.FLOAT16)),
    ("half-to-float", OneNode("Cast", floats(128, 768, dtype=HALF), to=TensorProto.FLOAT)),
    ("features", OneNode("QuantizeLinear", FEATURES, 0.01, np.array(128, np.uint8))),
    ("features", OneNode("DequantizeLinear", pixels(1, 64, 56, 56), 0.01, np.array(128, np.uint8))),
    # Along axes.
    ("last-axis", OneNode("ReduceSum", TOKENS, [2])),
    ("tokens", OneNode("ReduceSum", TOKENS, [1])),
    ("short-rows", OneNode("ReduceSum", floats(8400, 4), [1])),
    ("outer-and-inner", OneNode("ReduceSum", floats(8, 64, 28, 28), [0, 2, 3])),
    ("all", OneNode("ReduceSum", FEATURES)),
    ("int64", OneNode("ReduceSum", integers(64, 512, below=2), [1])),
    ("channels", OneNode("ReduceMean", FEATURES, [1])),
    ("pixels", OneNode("ReduceMean", FEATURES, [2, 3])),
    ("pixels-channels-last", OneNode("ReduceMean", floats(1, 56, 56, 64), [1, 2])),
    ("last-axis", OneNode("ReduceMax", floats(1, 8400, 80), [2])),
    ("channels", OneNode("ReduceMax", FEATURES, [1])),
    ("all", OneNode("ReduceMin", FEATURES)),
    ("last-axis", OneNode("ReduceL2", TOKENS, [2])),
    ("channels", OneNode("ReduceL2", FEATURES, [1])),
    ("last-axis", OneNode("ReduceProd", positive(1024, 64), [1])),
    ("last-axis", OneNode("ReduceLogSumExp", floats(64, 1000), [1])),
    ("features", OneNode("GlobalAveragePool", floats(1, 2048, 7, 7))),
    ("features", OneNode("GlobalMaxPool", FEATURES)),
    ("vocabulary", OneNode("ArgMax", LOGITS, axis=1)),
    ("last-axis", OneNode("ArgMax", floats(1, 8400, 80), axis=2)),
    ("channels", OneNode("ArgMax", floats(1, 21, 128, 128), axis=1)),
    ("vocabulary", OneNode("TopK", LOGITS, [50], outputs=2)),
    ("classes", OneNode("TopK", floats(64, 1000), [5], outputs=2)),
    ("boxes", OneNode("TopK", floats(1, 8400), [1000], outputs=2)),
    ("experts", OneNode("TopK", floats(512, 8), [2], outputs=2)),
    ("channels", OneNode("TopK", floats(1, 21, 64, 64), [3], outputs=2, axis=1)),
    ("last-axis", OneNode("CumSum", TOKENS, 2)),
    ("tokens", OneNode("CumSum", TOKENS, 1)),
    ("last-axis", OneNode("Softmax", SCORES)),
    ("channels", OneNode("Softmax", floats(1, 21, 128, 128), axis=1)),
    ("short-rows", OneNode("Softmax", floats(8400, 2))),
    ("vocabulary", OneNode("LogSoftmax", LOGITS)),
    ("tokens", OneNode("LayerNormalization", TOKENS, weights(768), weights(768))),
    ("tokens", OneNode("RMSNormalization", TOKENS, weights(768))),
    ("features", OneNode("BatchNormalization", FEATURES, *[positive(64).constant()] * 4)),
    ("features", OneNode("InstanceNormalization", FEATURES, weights(64), weights(64))),
    ("features", OneNode("GroupNormalization", FEATURES, weights(64), weights(64), num_groups=8)),
    # Images.
    ("nearest", OneNode("Resize", floats(1, 64, 40, 40), None, DOUBLE)),
    ("linear", OneNode("Resize", floats(1, 64, 40, 40), None, DOUBLE, mode="linear")),
    ("cubic", OneNode("Resize", floats(1, 3, 128, 128), None, DOUBLE, mode="cubic")),
    (
        "shrink",
        OneNode("Resize", floats(1, 3, 480, 640), None, None, [1, 3, 224, 224], mode="linear"),
    ),
    (
        "antialias",
        OneNode(
            "Resize",
            floats(1, 3, 480, 640),
            None,
            None,
            [1, 3, 224, 224],
            mode="linear",
            antialias=1,
        ),
    ),
    ("linear", OneNode("GridSample", floats(1, 32, 64, 64), floats(1, 64, 64, 2))),
    ("3x3", OneNode("MaxPool", FEATURES, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)),
    ("2x2", OneNode("AveragePool", FEATURES, kernel_shape=[2, 2], strides=[2, 2])),
    ("3x3", OneNode("Conv", FEATURES, weights(64, 64, 3, 3), pads=[1] * 4)),
    ("depthwise", OneNode("Conv", FEATURES, weights(64, 1, 3, 3), pads=[1] * 4, group=64)),
    (
        "32-groups",
        OneNode("Conv", floats(1, 128, 56, 56), weights(128, 4, 3, 3), pads=[1] * 4, group=32),
    ),
    (
        "4-groups",
        OneNode("Conv", floats(1, 256, 14, 14), weights(256, 64, 3, 3), pads=[1] * 4, group=4),
    ),
    ("1d", OneNode("Conv", floats(1, 80, 1000), weights(384, 80, 3), pads=[1, 1])),
    (
        "1d-dilated",
        OneNode("Conv", floats(1, 64, 2000), weights(64, 64, 7), pads=[9, 9], dilations=[3]),
    ),
    ("1d-waveform", OneNode("Conv", floats(1, 1, 16000), weights(512, 1, 10), strides=[5])),
    (
        "1d-depthwise",
        OneNode("Conv", floats(1, 256, 500), weights(256, 1, 31), pads=[15, 15], group=256),
    ),
    ("3d", OneNode("Conv", floats(1, 16, 8, 28, 28), weights(32, 16, 3, 3, 3), pads=[1] * 6)),
    (
        "2x2",
        OneNode("ConvTranspose", floats(1, 128, 28, 28), weights(128, 64, 2, 2), strides=[2, 2]),
    ),
    (
        "4x4",
        OneNode(
            "ConvTranspose",
            floats(1, 128, 16, 16),
            weights(128, 64, 4, 4),
            strides=[2, 2],
            pads=[1] * 4,
        ),
    ),
    (
        "1d",
        OneNode(
            "ConvTranspose", floats(1, 128, 100), weights(128, 64, 16), strides=[8], pads=[4, 4]
        ),
    ),
    # Products and sequences.
    ("weights", OneNode("MatMul", TOKENS, weights(768, 768))),
    ("one-row", OneNode("MatMul", floats(1, 768), weights(768, 3072))),
    ("heads", OneNode("MatMul", SCORES, floats(1, 12, 128, 64))),
    ("scores", OneNode("Einsum", *[floats(1, 12, 128, 64)] * 2, equation="bhqd,bhkd->bhqk")),
    (
        "projection",
        OneNode("Einsum", floats(1, 128, 384), weights(384, 6, 64), equation="bsd,dhk->bshk"),
    ),
    ("masks", OneNode("Einsum", floats(1, 100, 64), FEATURES, equation="bqc,bchw->bqhw")),
    ("outer", OneNode("Einsum", floats(512), floats(64), equation="i,j->ij")),
    ("row-dots", OneNode("Einsum", TOKENS, TOKENS, equation="bsd,bsd->bs")),
    ("transpose", OneNode("Einsum", FEATURES, equation="nchw->nhwc")),
    ("causal", OneNode("Attention", *[floats(1, 12, 128, 64)] * 3, is_causal=1)),
    (
        "one-sequence",
        OneNode(
            "GRU",
            floats(50, 1, 128),
            weights(1, 768, 128),
            weights(1, 768, 256),
            hidden_size=256,
            linear_before_reset=1,
        ),
    ),
    (
        "batch",
        OneNode(
            "GRU",
            floats(20, 16, 128),
            weights(2, 384, 128),
            weights(2, 384, 128),
            hidden_size=128,
            direction="bidirectional",
        ),
    ),
    (
        "batch",
        OneNode(
            "LSTM", floats(20, 16, 128), weights(1, 512, 128), weights(1, 512, 128), hidden_size=128
        ),
    ),
    ("512", OneNode("STFT", floats(1, 16000, 1), 128, weights(512))),
    ("400", OneNode("STFT", floats(1, 16000, 1), 160, weights(400))),
    ("real", OneNode("DFT", floats(64, 1024, 1), onesided=1)),
    ("complex", OneNode("DFT", floats(64, 256, 2))),
    # Language models.
    *_language_layers(1),
    *_language_layers(128),
    # Half precision.
    ("float16", OneNode("MatMul", floats(128, 768, dtype=HALF), weights(768, 768, dtype=HALF))),
    (
        "float16-one-row",
        OneNode("MatMul", floats(1, 768, dtype=HALF), weights(768, 3072, dtype=HALF)),
    ),
    (
        "float16",
        OneNode(
            "Conv",
            floats(1, 64, 28, 28, dtype=HALF),
            weights(64, 64, 3, 3, dtype=HALF),
            pads=[1] * 4,
        ),
    ),
    ("float16", OneNode("Add", *[floats(128, 768, dtype=HALF)] * 2)),
]


def _float16_minilm(_: Path) -> Workload:
    # The zoo takes seconds to import, and no other case needs it.
    import workloads

    return workloads.float16_minilm()


CASES: dict[str, Callable[[Path], Workload]] = {
    **{f"{node.operator}-{name}": node for name, node in _NODES},
    "MiniLM-float16": _float16_minilm,
}
"""Each is given a path to which it may write its model."""
