"""Models, and a runtime for them that has one fault at one node.

The runtime is ONNX's own evaluator, run node by node, so that it shares nothing with samebit's
replays of the faults.
"""

import ml_dtypes
import numpy as np
import onnx
from graphs import model_of
from onnx.reference import ReferenceEvaluator


def _dense(draw):
    graph = """dense (float[6, 6] x) => (float[6, 6] y, int64[6, 2] best, float[6, 2] top) {
        [first] a = MatMul(x, w)
        [squash] b = Tanh(a)
        [small] tiny = Mul(b, down)
        [large] c = Mul(tiny, up)
        [second] d = MatMul(c, w)
        [join] y = Add(d, a)
        [level] steps = Round(b)
        [rank] top, best = TopK(steps, two)
    }"""
    weights = {"w": draw.standard_normal((6, 6), np.float32), "two": np.array([2])}
    scales = {"down": np.float32(2**-128), "up": np.float32(2**127)}
    return model_of(graph, **weights, **scales), {"x": draw.standard_normal((6, 6), np.float32)}


def _integer(draw):
    graph = """integer (uint8[5, 32] x, float[5, 8] real) => (int32[5, 8] y, int64[5, 1] best) {
        [product] a = MatMulInteger(x, w)
        [other] b = MatMulInteger(x, v)
        [coarse] c = Div(a, seven)
        [fine] d = Div(b, c3)
        [narrow] e = Cast<to = 6>(real)
        [bytes] f = Cast<to = 3>(real)
        [wide] g = Cast<to = 6>(f)
        [one] h = Add(c, d)
        [two] i = Sub(e, g)
        [sum] y = Add(h, i)
        [signs] s = Sign(d)
        [pick] best = ArgMax<axis = 1>(s)
    }"""
    weights = {name: draw.integers(-128, 128, (32, 8), np.int8) for name in "wv"}
    real = (draw.standard_normal((5, 8)) * 10.0 ** draw.integers(1, 12, (5, 8))).astype(np.float32)
    feed = {"x": draw.integers(128, 256, (5, 32), np.uint8), "real": real}
    return model_of(graph, **weights, seven=np.int32(7), c3=np.int32(-3)), feed


def _image(draw):
    graph = """image (float[1, 3, 6, 6] x) => (float[1, 2, 4, 4] left, float[1, 2, 4, 4] right) {
        [convolve] a = Conv(x, w)
        [rectify] b = LeakyRelu(a)
        [shrink] tiny = Mul(b, down)
        [grow] c = Mul(tiny, up)
        [halve] left, right = Split<axis = 1, num_outputs = 2>(c)
    }"""
    scales = {"down": np.float32(2**-132), "up": np.float32(2**127)}
    model = model_of(graph, w=draw.standard_normal((4, 3, 3, 3), np.float32), **scales)
    return model, {"x": draw.standard_normal((1, 3, 6, 6), np.float32)}


MODELS = {"dense": _dense, "integer": _integer, "image": _image}


def run_node(node, inputs):
    if node.op_type == "Cast" and inputs[0].dtype.kind == "f":  # NumPy's would depend on the CPU.
        limits = np.iinfo(onnx.helper.tensor_dtype_to_np_dtype(node.attribute[0].i))
        return [np.clip(inputs[0].astype(np.float64), limits.min, limits.max).astype(limits.dtype)]
    return list(ReferenceEvaluator(node).run(None, dict(zip(node.input, inputs, strict=True))))


def _saturate(node, inputs):
    a, b = (x.astype(np.int32) for x in inputs)
    pairs = a[:, 0::2, None] * b[0::2] + a[:, 1::2, None] * b[1::2]
    return [np.clip(pairs, -32768, 32767).sum(axis=1, dtype=np.int32)]


def _cast_as_x86(node, inputs):
    wide = np.where(np.abs(inputs[0]) < 2**31, inputs[0], -(2**31)).astype(np.int32)
    return [wide.astype(onnx.helper.tensor_dtype_to_np_dtype(node.attribute[0].i))]


def _flush(node, inputs):
    def flushed(values):
        return [np.where(np.abs(x) < 2**-126, np.copysign(0, x), x).astype(x.dtype) for x in values]

    return flushed(run_node(node, flushed(inputs)))


def _in_bfloat16(node, inputs):
    return run_node(node, [x.astype(ml_dtypes.bfloat16).astype(np.float32) for x in inputs])


def _prefer_last(node, inputs):
    x = inputs[0]
    order = x.shape[1] - 1 - np.argsort(-x[:, ::-1], axis=1, kind="stable")
    if node.op_type == "ArgMax":
        return [order[:, :1]]
    return [np.take_along_axis(x, order[:, :2], axis=1), order[:, :2]]


def _in_column_major(node, inputs):
    (y,) = run_node(node, inputs)
    return [y.ravel("F").reshape(y.shape)]


def _nudge(node, inputs):
    y = run_node(node, inputs)[0].copy()
    y.flat[np.abs(y).argmax()] *= 0.99 if y.dtype.kind == "f" else 0
    return [y]


# For each cause, the fault and the nodes that can have it.
FAULTS = {
    "int8-saturation": (_saturate, ["product", "other"]),
    "floor-division": (lambda _, inputs: [inputs[0] // inputs[1]], ["coarse", "fine"]),
    "cast-out-of-range": (_cast_as_x86, ["narrow", "bytes"]),
    "flushed-subnormals": (_flush, ["small", "large", "shrink", "grow"]),
    "reduced-precision": (_in_bfloat16, ["first", "squash", "join", "convolve", "rectify"]),
    "tie-order": (_prefer_last, ["rank", "pick"]),
    "transposed-layout": (_in_column_major, ["first", "join", "product", "sum", "convolve"]),
    "swapped-outputs": (lambda node, inputs: run_node(node, inputs)[::-1], ["halve"]),
    "unexplained": (_nudge, ["first", "squash", "second", "other", "one", "convolve", "rectify"]),
}


def faulty_runtime(model, faults):
    """A function from inputs to all tensors. `faults` has the cause for each faulty node's name."""

    def run(feed):
        weights = {x.name: onnx.numpy_helper.to_array(x) for x in model.graph.initializer}
        tensors = {}
        for node in model.graph.node:
            step = FAULTS[faults[node.name]][0] if node.name in faults else run_node
            known = weights | feed | tensors
            tensors.update(
                zip(node.output, step(node, [known[x] for x in node.input]), strict=True)
            )
        return tensors

    return run


def plant(cause, seed):
    """Returns a model, its inputs, and the name of a random node that can have the fault."""
    draw = np.random.default_rng(seed)
    name = str(draw.choice(FAULTS[cause][1]))
    made = (make(draw) for make in MODELS.values())
    return next((m, feed, name) for m, feed in made if any(x.name == name for x in m.graph.node))
