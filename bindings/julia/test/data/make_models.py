"""Writes the toy models beside this file."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

FOLDER = Path(__file__).parent
HEADER = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 1]>'

GRAPHS = {
    "increment2x3.onnx": """increment (float[2, 3] input) => (float[2, 3] output) {
        one = Constant<value_float = 1.0>()
        output = Add(input, one)
    }""",
    "matmul/model.onnx": """product (float[m, k] a, float[k, n] b) => (float[m, n] product) {
        product = MatMul(a, b)
    }""",
    "types.onnx": """types (int16[a, b, c] numbers, string[m, n] words)
        => (int16[b, c] first_plane, string[n, m] turned, int16 least) {
        zero = Constant<value_int = 0>()
        first_plane = Gather(numbers, zero)
        turned = Transpose(words)
        flat = Constant<value_ints = [-1]>()
        line = Reshape(numbers, flat)
        least = Gather(line, zero)
    }""",
    "containers.onnx": """containers (seq(float[n]) parts) => (seq(map(int64, float)) maps) {
        rows = ConcatFromSequence<axis = 0, new_axis = 1>(parts)
        maps = ai.onnx.ml.ZipMap<classlabels_int64s = [20, 10]>(rows)
    }""",
    "table.onnx": """table (int64 index) => (float entry) {
        size = Constant<value_ints = [67108864]>()
        ones = ConstantOfShape<value = float[1] {1}>(size)
        entry = Gather(ones, index)
    }""",
}

# The inputs are stored in the wrong order, and the output has no name.
DATA_SET = {
    "input_0.pb": ("b", [[1, 4], [2, 5], [3, 6]]),
    "input_1.pb": ("a", [[7, 9, 11], [8, 10, 12]]),
    "output_0.pb": (None, [[58, 139], [64, 154]]),
}

data_set = FOLDER / "matmul" / "test_data_set_0"
data_set.mkdir(parents=True, exist_ok=True)
for file, graph in GRAPHS.items():
    model = onnx.parser.parse_model(HEADER + graph)
    if file == "types.onnx":
        model.producer_name, model.doc_string, model.model_version = "by text", "Three types", 7
        onnx.helper.set_model_props(model, {"rate": "16000", "labels": "yes,nö"})
    onnx.save(model, FOLDER / file)
for file, (name, rows) in DATA_SET.items():
    onnx.save_tensor(
        onnx.numpy_helper.from_array(np.array(rows, np.float32), name), data_set / file
    )
