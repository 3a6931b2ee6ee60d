"""Small ONNX models for tests, written in ONNX's own text syntax."""

import numpy as np
import onnx
import onnx.parser


def model_of(graph, opset=21, **initializers):
    header = f'<ir_version: 10, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(header + graph)
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def identity_of(value_type):
    """A model that returns its input, `x`, whose type is a TypeProto."""
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", ["x"], ["y"])],
        "identity",
        [onnx.helper.make_value_info("x", value_type)],
        [onnx.helper.make_value_info("y", value_type)],
    )
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 25)])


def small_network(width=20):
    """Three dense layers with seeded weights, from `x` of 4 features to `y` of 4."""
    random = np.random.default_rng(0)
    shapes = {"w1": (4, width), "w2": (width, width), "w3": (width, 4), "b": (width,)}
    return model_of(
        """network (float[batch, 4] x) => (float[batch, 4] y) {
            first = Gemm(x, w1, b)
            hidden = Relu(first)
            second = MatMul(hidden, w2)
            squashed = Tanh(second)
            y = MatMul(squashed, w3)
        }""",
        **{name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()},
    )
