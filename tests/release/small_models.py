"""The models on which the release's interfaces are used."""

import numpy as np
import onnx
from graphs import model_of

X = np.float32([[1, -2], [3, 4]])
Y = [[2, 0], [6, 12]]
ENDLESS = model_of("""g (float[n, 2] x) => (float[n, 2] y) {
    y = Loop(, , x) <body = b (int64 i, bool go, float[n, 2] a) => (bool on, float[n, 2] b) {
        on = Identity(go)
        b = Neg(a)
    }>
}""")
NOISE = model_of("g (float[n, 2] x) => (float[n, 2] y) { y = RandomUniformLike(x) }")
# An attempt at a / 3 rounded up. ONNX's Div makes CEILING_INPUT [1, 2, 3], and Python's [1, 3, 4].
CEILING = model_of(
    """g (int64[3] a) => (int64[3] y) {
        [negate] minus = Neg(a)
        [divide] quotient = Div(minus, three)
        [restore] y = Neg(quotient)
    }""",
    three=np.array(3, np.int64),
)
CEILING_INPUT = np.int64([3, 7, 10])


def scaling():
    """Takes X to Y."""
    graph = """scaling (float[n, 2] x) => (float[n, 2] y) {
        [scale] scaled = Mul(x, w)
        [rectify] y = Relu(scaled)
    }"""
    model = model_of(graph, w=np.float32([2, 3]))
    model.producer_name, model.producer_version, model.model_version = "maker", "2", 7
    model.doc_string, model.graph.doc_string, model.domain = "A model.", "A graph.", "example"
    onnx.helper.set_model_props(model, {"colour": "green"})
    return model


def save(model, path):
    onnx.save(model, path)
    return path


def scaling_with_external_data(folder):
    """The model's bytes. Its weights are in the folder."""
    path = folder / "external.onnx"
    onnx.save(scaling(), path, save_as_external_data=True, location="weights", size_threshold=0)
    return path.read_bytes()


def write_case(folder, expected=Y):
    """A test case of `scaling`, in ONNX's layout."""
    data_set = folder / "test_data_set_0"
    data_set.mkdir(parents=True)
    save(scaling(), folder / "model.onnx")
    for role, name, values in [("input", "x", X), ("output", "y", expected)]:
        tensor = onnx.numpy_helper.from_array(np.float32(values), name)
        onnx.save_tensor(tensor, data_set / f"{role}_0.pb")
    return folder
