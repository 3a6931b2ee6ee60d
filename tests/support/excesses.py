"""Small files that ask for more than each limit allows."""

import zipfile

import numpy as np
import onnx
from graphs import model_of
from onnx import TensorProto, helper

ENDLESS_LOOP = """g (float[1] x) => (float[1] y) {
    y = Loop(, , x) <body = b (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
        on = Identity(go)
        b = Neg(a)
    }>
}"""


def expanded(value, shape):
    return model_of("g () => (y) { y = Expand(value, shape) }", value=value, shape=np.array(shape))


def strings(*texts):
    return np.array(texts, object)


def tower_of_calls(height, calls, ballast=0):
    """Each function calls the one below it so many times."""
    model = model_of("g () => (y) { y = Identity(x) }", x=np.ones(1, np.float32))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    nodes = [helper.make_node("Neg", ["v0"], [f"v{calls}"], doc_string="x" * ballast)]
    for level in range(height):
        name = f"f{level}"
        model.functions.append(
            helper.make_function("local", name, ["v0"], [f"v{calls}"], nodes, opsets)
        )
        nodes = [
            helper.make_node(name, [f"v{n}"], [f"v{n + 1}"], domain="local") for n in range(calls)
        ]
    model.graph.node[0].CopyFrom(helper.make_node(name, ["x"], ["y"], domain="local"))
    model.opset_import.append(opsets[1])
    return model


def sparse_zeros():
    model = model_of("g () => (y) { y = Identity(zeros) }")
    values = helper.make_tensor("zeros", TensorProto.FLOAT, [1], [1])
    places = helper.make_tensor("", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2**31]))
    return model


def matching(pattern, text):
    graph = f'g () => (y) {{ y = RegexFullMatch<pattern = "{pattern}">(x) }}'
    return model_of(graph, x=strings(text))


def nested_json(folder):
    (folder / "x").write_text("[" * 10**6)


def zip_bomb(folder):
    """Its directory says 4.5 GB, which deflate could make of this much."""
    with zipfile.ZipFile(folder / "x", "w") as archive:
        archive.writestr("x.npy", bytes(5 * 10**6))
        archive.filelist[0].compress_type = zipfile.ZIP_DEFLATED
        archive.filelist[0].file_size = 45 * 10**8


ONE = np.ones(1, np.float32)
MODELS = {
    "memory": lambda: expanded(ONE, [2**39]),
    "elements": lambda: expanded(ONE, [2**62, 2**62]),
    "rank": lambda: expanded(ONE, [1] * 10**5),
    "text_bytes": lambda: expanded(strings("x" * 10**6), [10**6]),
    "graph_depth": lambda: tower_of_calls(1000, 1),
    "function_nodes": lambda: tower_of_calls(40, 2),
    "function_bytes": lambda: tower_of_calls(40, 2, ballast=10**6),
    "expanded_bytes": sparse_zeros,
    "regex_size": lambda: matching("(a{1000}){1000}", "a"),
    "regex_work": lambda: matching("((a*){1000}){20}", "a" * 10**6),
}
INPUTS = {"json_depth": nested_json, "expanded_bytes": zip_bomb}
CASES = [(x, "model") for x in MODELS] + [(x, "input") for x in INPUTS]


def write(limit, kind, folder):
    """Returns the arguments of `samebit run`."""
    if kind == "model":
        onnx.save(MODELS[limit](), folder / "model.onnx")
        return ["model.onnx"]
    onnx.save(model_of("g (float[n] x) => (y) { y = Neg(x) }"), folder / "model.onnx")
    INPUTS[limit](folder)
    return ["model.onnx", "--input", "x=x"]
