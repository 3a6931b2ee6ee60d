"""`check --fix` for atan2 and for dynamic quantization. Each copy runs on ONNX Runtime too."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import model_of

import samebit

ATAN2 = """g (float[n] y, float[n] x) => (float[n] angle) {
    slope = Div(y, x)
    right = Atan(slope)
    [upper] is_upper = Greater(y, zero)
    above = Add(right, pi)
    below = Sub(right, pi)
    left = Where(is_upper, above, below)
    is_left = Less(x, zero)
    angle = Where(is_left, left, right)
}"""


def repaired(model, cause, folder):
    path = folder / "repaired.onnx"
    samebit.check(model.SerializeToString(), fix=cause, output=path)
    assert cause not in [finding.cause for finding in samebit.check(path).findings]
    return samebit.InferenceSession(path), ort.InferenceSession(path)


def test_an_atan2_that_is_wrong_at_zero_is_found_and_repaired(tmp_path):
    model = model_of(ATAN2, zero=np.float32(0), pi=np.float32(np.pi))
    (finding,) = samebit.check(model.SerializeToString()).findings
    assert (finding.node, finding.cause) == ("upper", "atan2-at-zero")
    y, x = (a.ravel() for a in np.meshgrid(*[np.float32([-2, -0.01, 0, 0.01, 3])] * 2))
    for session in repaired(model, "atan2-at-zero", tmp_path):
        (angle,) = session.run(None, {"y": y, "x": x})
        np.testing.assert_allclose(angle, np.arctan2(y, x), atol=1e-6)
        (angle,) = session.run(None, {"y": np.float32([-1e-7, 1e-7]), "x": np.float32([-1, -1])})
        np.testing.assert_allclose(angle, np.pi, atol=1e-6)


@pytest.mark.parametrize(
    "negation", ["Neg(a)", "Sub(nought, a)", "Mul(a, minus_one)"], ids=["Neg", "Sub", "Mul"]
)
def test_a_negated_division_by_an_input_is_found_and_repaired(negation, tmp_path):
    nodes = f"m = {negation}\n [divide] q = Div(m, b)\n y = Neg(q)"
    constants = {"nought": np.int32(0), "minus_one": np.int32(-1)}
    model = model_of(f"g (int32[3] a, int32 b) => (int32[3] y) {{ {nodes} }}", **constants)
    feed = {"a": np.int32([3, 7, 10]), "b": np.array(3, np.int32)}
    for session in repaired(model, "floor-division", tmp_path):
        assert session.run(None, feed)[0].tolist() == [1, 3, 4]
    floats = model_of("g (float[3] a, float b) => (y) { m = Neg(a)\n y = Div(m, b) }")
    assert samebit.check(floats.SerializeToString()).findings == []


QUANTIZE = "q, s, z = DynamicQuantizeLinear(x)\n"
RESCALE = "\n c = Cast<to = 1>(sum)\n both = Mul(s, step)\n y = Mul(c, both)"
# For each way to write a dynamically quantized layer: its nodes, its weights' shape, and in floats.
LAYERS = {
    "MatMulInteger": (
        f"{QUANTIZE} sum = MatMulInteger(q, w, z, zero) {RESCALE}",
        (32, 16),
        np.matmul,
    ),
    "DynamicQuantizeMatMul": (
        "y = com.microsoft.DynamicQuantizeMatMul(x, w, step, zero)",
        (32, 16),
        np.matmul,
    ),
    "MatMulIntegerToFloat": (
        f"{QUANTIZE} y = com.microsoft.MatMulIntegerToFloat(q, w, s, step, z, zero)",
        (32, 16),
        np.matmul,
    ),
    "ConvInteger": (
        """t = Transpose<perm = [0, 2, 1]>(x)
        q, s, z = DynamicQuantizeLinear(t)
        channels = ConvInteger(q, w, z, zero)
        sum = Cast<to = 1>(channels)
        both = Mul(s, step)
        u = Mul(sum, both)
        y = Transpose<perm = [0, 2, 1]>(u)""",
        (16, 32, 1),
        lambda x, w: x @ w[:, :, 0].T,
    ),
    "two activations": (
        f"""{QUANTIZE} t = Transpose<perm = [0, 2, 1]>(x)
        r, step2, z2 = DynamicQuantizeLinear(t)
        sum = MatMulInteger(q, r, z, z2)
        c = Cast<to = 1>(sum)
        both = Mul(s, step2)
        y = Mul(c, both)""",
        (1,),
        lambda x, _: x @ x.transpose(0, 2, 1),
    ),
}


def with_microsoft_operators(model):
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize("layer", LAYERS)
def test_rows_get_their_own_scales(layer, opset, tmp_path):
    nodes, shape, multiply = LAYERS[layer]
    draw = np.random.default_rng(0)
    w, step, zero = draw.integers(0, 256, shape, np.uint8), np.float32(0.01), np.uint8(120)
    graph = f"g (float[batch, length, 32] x) => (y) {{ {nodes} }}"
    model = with_microsoft_operators(model_of(graph, opset, w=w, step=step, zero=zero))
    batch = np.abs(draw.standard_normal((3, 6, 32), np.float32)) * np.float32([[[1]], [[9]], [[0]]])
    batch[0, 4:] = -50  # Padding.
    original = samebit.InferenceSession(model.SerializeToString())
    ours, theirs = repaired(model, "batch-coupling", tmp_path)

    def is_the_same_alone(session):
        (alone,) = session.run(None, {"x": batch[:1, :4]})
        together = session.run(None, {"x": batch})[0][:1, :4, : alone.shape[2]]
        return alone.tobytes() == together.tobytes()

    assert (is_the_same_alone(original), is_the_same_alone(ours)) == (False, True)
    for x in (batch, batch[:1, :4]):
        exact = multiply(x.astype(np.float64), (w.astype(np.float64) - zero) * step)
        before, *after = (
            np.linalg.norm(s.run(None, {"x": x})[0] - exact) for s in (original, ours, theirs)
        )
        assert max(after) <= before


def test_a_quantized_lstm_becomes_the_float_one_of_its_weights(tmp_path):
    draw = np.random.default_rng(0)
    weights = {
        "w": draw.integers(-99, 99, (1, 5, 12), np.int8),
        "r": draw.integers(-99, 99, (1, 3, 12), np.int8),
    }
    step, zero = draw.uniform(0.005, 0.01, (1, 12)).astype(np.float32), np.zeros((1, 12), np.int8)
    graph = "g (float[4, 2, 5] x) => (y) {{ y = {}<hidden_size = 3>(x, w, r{}) }}"
    quantized = graph.format(
        "com.microsoft.DynamicQuantizeLSTM", ", , , , , , step, zero, step, zero"
    )
    model = with_microsoft_operators(model_of(quantized, step=step, zero=zero, **weights))
    floats = {name: (w * step).transpose(0, 2, 1) for name, w in weights.items()}
    feed = {"x": draw.standard_normal((4, 2, 5), np.float32)}
    expected = ort.InferenceSession(
        model_of(graph.format("LSTM", ""), **floats).SerializeToString()
    )
    for session in repaired(model, "batch-coupling", tmp_path):
        np.testing.assert_allclose(
            session.run(None, feed)[0], expected.run(None, feed)[0], atol=1e-6
        )


def test_a_quantization_whose_levels_are_an_output_is_refused(tmp_path):
    model = model_of(f"g (float[2, 3] x) => (q) {{ {QUANTIZE} }}")
    with pytest.raises(samebit.InvalidArgument, match="cannot be kept apart"):
        samebit.check(model.SerializeToString(), fix="batch-coupling", output=tmp_path / "copy")
    assert list(tmp_path.iterdir()) == []


def test_a_division_that_its_remainder_corrects_is_left_alone():
    graph = """g (int64[2] a, int64 b) => (q, r) {
        m = Neg(a)
        q = Div(m, b)
        r = Mod(m, b)
    }"""
    feed = {"a": np.array([7, 10]), "b": np.array(3)}
    assert samebit.check(model_of(graph).SerializeToString(), feed).findings == []


def test_int8_activations_outside_a_qdq_group_do_not_saturate():
    model = model_of(
        "g (int8[1, 2] x) => (y) { y = MatMulInteger(x, w) }", w=np.int8([[127], [127]])
    )
    assert samebit.check(model.SerializeToString(), {"x": np.int8([[127, 127]])}).findings == []


def test_other_readers_of_an_atan2s_comparison_keep_their_result(tmp_path):
    graph = ATAN2.replace("(float[n] angle)", "(float[n] angle, bool[n] is_upper)")
    model = model_of(graph, zero=np.float32(0), pi=np.float32(np.pi))
    for session in repaired(model, "atan2-at-zero", tmp_path):
        angle, is_upper = session.run(None, {"y": np.float32([0]), "x": np.float32([-1])})
        assert (angle[0], is_upper[0]) == (np.float32(np.pi), False)


def test_repairing_one_quantizer_of_two_activations_repairs_the_other(tmp_path):
    nodes = LAYERS["two activations"][0]
    model = model_of(f"g (float[1, 2, 3] x) => (y) {{ {nodes} }}").SerializeToString()
    samebit.check(model, fix="batch-coupling", nodes=["q"], output=tmp_path / "copy")
    x = np.float32([[[1, 2, 3], [4, 5, 6]]])
    (y,) = samebit.InferenceSession(tmp_path / "copy").run(None, {"x": x})
    assert y.tolist() == [[[14, 32], [32, 77]]]
