"""Writes the model of which release 0.1.0 recorded the traces in this folder.

Usage: make_model.py FILE. Each trace came from

    samebit trace model.onnx --random --samples 2 --output NAME.trace

with nothing more for `full`, `--hashes-only` for `hashes`, and `--runtime onnxruntime` for
`onnxruntime`, which was ONNX Runtime 1.32.0.
"""

import math
import sys

import numpy as np
import onnx
import onnx.parser

MODEL = """
<ir_version: 10, opset_import: ["" : 21]>
traced (float[1, 2, 6, 6] image, uint8[2, 8] codes) => (float[1, 5] scores, int32[2, 4] counts) {
    [convolve] features = Conv<pads = [1, 1, 1, 1]>(image, filters, bias)
    [rectify] rectified = Relu(features)
    [pool] pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(rectified)
    [flatten] row = Flatten(pooled)
    [project] projected = MatMul(row, projection)
    [normalize] normalized = LayerNormalization(projected, gain)
    [repeat] logits = Loop(turns, , normalized) <
        body = turn (int64 index, bool go, float[1, 5] state) => (bool again, float[1, 5] next) {
            [keep] again = Identity(go)
            [squash] squashed = Tanh(state)
            [accumulate] next = Add(state, squashed)
        }
    >
    [share] scores = Softmax(logits)
    [count] products = MatMulInteger(codes, table)
    [fold] counts = Abs(products)
}
"""


def pattern(*shape):
    """Odd numbers from -61 to 61, so that none is zero."""
    return (np.arange(math.prod(shape)) * 37 % 62 * 2 - 61).reshape(shape)


def make_model():
    weights = {
        "filters": np.float32(pattern(4, 2, 3, 3) / 100),
        "bias": np.float32(pattern(4) / 200),
        "projection": np.float32(pattern(36, 5) / 300),
        "gain": np.float32(pattern(5) / 50),
        "turns": np.array(2, np.int64),
        "table": np.int8(pattern(8, 4)),
    }
    model = onnx.parser.parse_model(MODEL)
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


if __name__ == "__main__":
    onnx.save(make_model(), sys.argv[1])
