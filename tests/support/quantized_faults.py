"""One small image classifier as float, QDQ, QOperator and dynamically quantized models, and a
runtime for them in NumPy that has one fault. Its logits pass through nodes that can have the rest.
"""

import io
import json
import zipfile

import numpy as np
import onnx
import planted_faults
from graphs import model_of
from numpy.lib.stride_tricks import sliding_window_view

KINDS = ["float", "qdq", "qoperator", "dynamic"]
LAYERS = {"stem": (8, 3, 3, 3), "middle": (8, 8, 3, 3), "hidden": (128, 32), "last": (32, 10)}
HEAD = """
    [shift] moved = Sub(plus, minus)
    [probe] copy = MatMul(level, unit)
    [gate] open = Greater(copy, threshold)
    extra = Where(open, level, moved)
    [join] joined = Add(last, extra)
    [small] tiny = Mul(joined, down)
    [large] scores = Mul(tiny, up)
    [halve] left, right = Split<axis = 1, num_outputs = 2>(scores)
    [coarse] bins = Div(counts, seven)
    [narrow] codes = Cast<to = 6>(wide)
    signs = Sign(counts)
    [pick] best = ArgMax<axis = 1>(signs)
"""
INPUTS = "float[4, 3, 8, 8] x, float[4, 10] plus, float[4, 10] minus, float[4, 10] level, "
INPUTS += "float[4, 10] threshold, int32[4, 10] counts, float[4, 10] wide"
OUTPUTS = ["left", "right", "bins", "codes", "best"]


def _layer(kind, name, x, op):
    pads = "<pads = [1, 1, 1, 1], strides = [2, 2]>" if name == "stem" else "<pads = [1, 1, 1, 1]>"
    attributes = pads if op == "Conv" else ""
    before, after = f"{name}_step, middle_level", f"{name}_out_step, middle_level"
    text = {
        "float": f"[@] @ = {op}{attributes}({x}, @_real)",
        "qdq": f"""@_q = QuantizeLinear({x}, {before})
            @_a = DequantizeLinear(@_q, {before})
            @_b = DequantizeLinear(@_w, @_scale, zero)
            [@] @_c = {op}{attributes}(@_a, @_b)
            @_r = QuantizeLinear(@_c, {after})
            @ = DequantizeLinear(@_r, {after})""",
        "qoperator": f"""@_q = QuantizeLinear({x}, {before})
            [@] @_r = QLinear{op}{attributes}(@_q, {before}, @_w, @_scale, zero, {after})
            @ = DequantizeLinear(@_r, {after})""",
        "dynamic": f"""@_q, @_s, @_z = DynamicQuantizeLinear({x})
            [@] @_sum = {op}Integer{attributes}(@_q, @_w, @_z, zero)
            @_c = Cast<to = 1>(@_sum)
            @_both = Mul(@_s, @_scale)
            @ = Mul(@_c, @_both)""",
    }
    return text[kind].replace("@", name)


def classifier(kind, draw):
    """Returns the model and its inputs."""
    weights = {"middle_level": np.uint8(128), "zero": np.int8(0), "seven": np.int32(7)}
    weights |= {"down": np.float32(2**-127), "up": np.float32(2**127)}
    weights["unit"] = np.eye(10, dtype=np.float32)
    lines, x = [], "x"
    for name, shape in LAYERS.items():
        levels = draw.integers(-127, 128, shape, np.int8)
        scale = np.float32(0.02 / np.sqrt(np.prod(shape[1:]) if len(shape) > 2 else shape[0]))
        weights |= {f"{name}_w": levels, f"{name}_scale": scale, f"{name}_real": levels * scale}
        weights |= {f"{name}_step": np.float32(0.0213), f"{name}_out_step": np.float32(0.0311)}
        lines += [_layer(kind, name, x, "Conv" if len(shape) > 2 else "MatMul")]
        x = f"{name}_active"
        flatten = name == "middle"
        lines += [
            f"square = Relu({name})\n {x} = Flatten(square)" if flatten else f"{x} = Relu({name})"
        ]
    graph = f"g ({INPUTS}) => ({', '.join(OUTPUTS)}) {{ {chr(10).join(lines[:-1])} {HEAD} }}"
    feed = {name: draw.standard_normal((4, 10), np.float32) for name in ("plus", "minus", "level")}
    feed |= {"x": draw.random((4, 3, 8, 8), np.float32), "threshold": feed["level"] + 1}
    feed["counts"] = draw.integers(-100, 100, (4, 10), np.int32)
    feed["wide"] = np.round(draw.standard_normal((4, 10)) * 3e9).astype(np.float32)
    return model_of(graph, **weights), feed


def _saturated_sums(node, a, a_zero, w):
    """The product as uint8 terms by int8 ones, with each pair of products clipped to 16 bits."""
    if w.ndim > 2:
        stride = next((x.ints[0] for x in node.attribute if x.name == "strides"), 1)
        padded = np.pad(a, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=a_zero)
        patches = sliding_window_view(padded, (3, 3), axis=(2, 3))[:, :, ::stride, ::stride]
        rows = patches.transpose(0, 2, 3, 4, 5, 1).reshape(-1, w[0].size)
        sums = _saturated_sums(node, rows, a_zero, w.transpose(2, 3, 1, 0).reshape(w[0].size, -1))
        return sums.reshape(len(a), *patches.shape[2:4], -1).transpose(0, 3, 1, 2)
    terms = a.astype(np.int64)[:, :, None] * w
    terms = np.pad(terms, [(0, 0), (0, len(w) % 2), (0, 0)])
    pairs = np.clip(terms[:, 0::2] + terms[:, 1::2], -32768, 32767)
    return (pairs.sum(axis=1) - int(a_zero) * w.sum(axis=0, dtype=np.int64)).astype(np.int32)


def _saturate(node, known):
    name = node.name
    zero_point = known.get(f"{name}_z", known["middle_level"])
    sums = _saturated_sums(node, known[f"{name}_q"], zero_point, known[f"{name}_w"])
    if node.op_type.endswith("Integer"):
        return [sums]
    real = sums.astype(np.float32) * (known[f"{name}_step"] * known[f"{name}_scale"])
    if not node.op_type.startswith("QLinear"):
        return [real]
    return [np.clip(np.rint(real / known[f"{name}_out_step"]) + 128, 0, 255).astype(np.uint8)]


def _disturb(node, inputs, draw):
    """A fault of no known cause: some elements are wrong by anything from a little to a lot."""
    (y,) = planted_faults.run_node(node, inputs)
    error = draw.standard_normal(y.shape) * (draw.random(y.shape) < 0.3) * y.std()
    wrong = y + error * 10 ** draw.uniform(-1.5, 0)
    return [(np.clip(wrong, 0, 255) if y.dtype == np.uint8 else wrong).astype(y.dtype)]


INPUT_MISTAKES = [
    lambda feed: {"plus": feed["minus"], "minus": feed["plus"]},
    lambda feed: {"x": feed["x"][:, ::-1]},
    lambda feed: {"x": 2 * feed["x"] - 1},
    lambda feed: {"x": 255 * feed["x"]},
]
# For each cause, the nodes that can have it.
PLACES = {
    "int8-saturation": list(LAYERS),
    "floor-division": ["coarse"],
    "cast-out-of-range": ["narrow"],
    "flushed-subnormals": ["small", "large"],
    "reduced-precision": ["join", "shift"],
    "tie-order": ["pick"],
    "transposed-layout": [*LAYERS, "join"],
    "swapped-outputs": ["halve"],
    "input-mismatch": [""],
    "other-shape": [""],
    "amplified-rounding": ["probe"],
    "unexplained": [*LAYERS, "join"],
}


def run_with_fault(model, feed, cause, draw):
    """All the tensors. Saturation is at all products or at one. For rounding, `feed` gets a tie."""
    place = str(draw.choice(PLACES[cause]))
    places = list(LAYERS) if cause == "int8-saturation" and draw.random() < 0.5 else [place]
    if cause == "amplified-rounding":
        feed["threshold"] = feed["level"]
    known = {x.name: onnx.numpy_helper.to_array(x) for x in model.graph.initializer} | feed
    if cause == "input-mismatch":
        known |= INPUT_MISTAKES[draw.integers(len(INPUT_MISTAKES))](feed)
    for node in model.graph.node:
        inputs = [known[x] for x in node.input]
        if not node.name or node.name not in places:
            results = planted_faults.run_node(node, inputs)
        elif cause == "int8-saturation":
            results = _saturate(node, known)
        elif cause == "amplified-rounding":
            results = [np.nextafter(inputs[0], np.float32(np.inf))]
        elif cause == "unexplained":
            results = _disturb(node, inputs, draw)
        else:
            results = planted_faults.FAULTS[cause][0](node, inputs)
        known.update(zip(node.output, map(np.asarray, results), strict=True))
    if cause == "other-shape":
        known["left"] = known["left"].ravel()
    return {name: known[name] for node in model.graph.node for name in node.output}


def write_trace(path, feed, tensors):
    """A trace as docs/diagnosing.md describes it, with only the keys that values need."""
    with zipfile.ZipFile(path, "w") as archive:

        def entries(arrays):
            for name, array in arrays.items():
                buffer = io.BytesIO()
                np.save(buffer, array)
                archive.writestr(f"{name}.npy", buffer.getvalue())
                yield {"name": name, "type": array.dtype.name, "file": f"{name}.npy"}

        sample = {"inputs": [*entries(feed)], "tensors": [*entries(tensors)], "usual_outputs": []}
        index = {"format": 1, "runtime": "NumPy", "platform": "here", "graph": ""}
        archive.writestr("samebit-trace.json", json.dumps(index | {"samples": [sample]}))
