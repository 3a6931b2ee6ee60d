"""`samebit.check`, its repairs, and errors that trace a dimension back."""

import numpy as np
import onnxruntime as ort
import pytest
from graphs import model_of, small_network

import samebit

CEILING = """g (int64[3] a) => (int64[3] y) {
    [negate] minus = Neg(a)
    [divide] quotient = Div(minus, three)
    y = Neg(quotient)
}"""
A = {"a": np.array([3, 7, 10])}


def findings_of(model, inputs=None):
    report = samebit.check(model.SerializeToString(), inputs)
    return [(finding.node, finding.cause) for finding in report.findings]


def test_a_sound_model_has_no_finding():
    assert findings_of(small_network(), {"x": np.ones((2, 4), np.float32)}) == []


def test_a_division_that_was_meant_to_round_down_is_found_and_repaired(tmp_path):
    model = model_of(CEILING, three=np.array(3))
    assert findings_of(model) == findings_of(model, A) == [("divide", "floor-division")]
    report = samebit.diff(model.SerializeToString(), lambda _: np.array([1, 3, 4]), A)
    assert [(x.node, x.op, x.cause) for x in report.findings] == [
        ("divide", "Div", "floor-division")
    ]

    path = tmp_path / "repaired.onnx"
    samebit.check(model.SerializeToString(), fix="floor-division", output=path)
    for session in (samebit.InferenceSession(path), ort.InferenceSession(path)):
        assert session.run(None, A)[0].tolist() == [1, 3, 4]
    assert samebit.check(path, A).findings == []


PRODUCTS = {
    "integer": "[one] y = MatMulInteger(x, w)\n [two] z = MatMulInteger(x, w, , zero)",
    "linear": """[one] y = QLinearMatMul(x, scale, origin, w, scale, zero, wide, origin)
        [two] z = QLinearMatMul(x, wide, origin, w, scale, zero, wide, origin)""",
    "QDQ": """real = DequantizeLinear(x, scale)
        weights = DequantizeLinear(w, scale)
        [one] y = MatMul(real, weights)
        [two] z = Gemm(real, weights)""",
}


@pytest.mark.parametrize("form", PRODUCTS)
def test_weights_that_can_saturate_are_found_and_repaired_without_changing_a_bit(form, tmp_path):
    def with_weights(w):
        graph = f"g (uint8[2, 4] x) => (y, z) {{ {PRODUCTS[form]} }}"
        numbers = {"scale": np.float32(0.01), "wide": np.float32(0.05)}
        return model_of(graph, w=w, zero=np.int8(3), origin=np.uint8(0), **numbers)

    w = np.array([[127, 64], [127, 64], [127, -100], [-128, -100]], np.int8)
    feed = {"x": np.array([[255, 255, 255, 255], [1, 2, 3, 4]], np.uint8)}
    assert findings_of(with_weights(w // 2), feed) == []
    model, path = with_weights(w).SerializeToString(), tmp_path / "repaired.onnx"
    report = samebit.check(model, feed, fix="int8-saturation", output=path)
    assert [x.node for x in report.findings] == report.json["repaired"] == ["one", "two"]
    assert "2 of its 4 pairs" in report.findings[0].detail
    assert form == "QDQ" or "2 of 8 sums" in report.findings[0].detail
    assert samebit.check(path, feed).findings == []
    before, after = (samebit.InferenceSession(x).run(None, feed) for x in (model, path))
    assert samebit.fingerprint(before) == samebit.fingerprint(after)


def test_only_the_named_nodes_are_repaired(tmp_path):
    graph = f"g (uint8[1, 2] x) => (y, z) {{ {PRODUCTS['integer']} }}"
    model = model_of(graph, w=np.full((2, 1), 127, np.int8), zero=np.int8(0)).SerializeToString()
    options = {"fix": "int8-saturation", "output": tmp_path / "repaired.onnx"}
    with pytest.raises(samebit.InvalidArgument, match="no node 'three'"):
        samebit.check(model, nodes=["three"], **options)
    samebit.check(model, nodes=["two"], **options)
    assert [x.node for x in samebit.check(options["output"]).findings] == ["one"]


def test_data_shows_what_the_graph_cannot():
    model = model_of("""g (float[2] x) => (y, square, codes, later) {
        [cast] y = Cast<to = 3>(x)
        half = Cast<to = 10>(x)
        [square] square = Mul(half, half)
        [quantize] codes, scale, zero = DynamicQuantizeLinear(x)
        [root] root = Sqrt(x)
        later = Log(root)
    }""")
    coupling = ("quantize", "batch-coupling")
    assert findings_of(model) == findings_of(model, {"x": np.ones(2, np.float32)}) == [coupling]
    assert findings_of(model, {"x": np.array([300, -1], np.float32)}) == [
        ("cast", "cast-out-of-range"),
        ("square", "float16-overflow"),
        coupling,
        ("root", "nan"),
    ]


@pytest.mark.parametrize("backend", samebit.backends())
def test_a_shape_error_leads_back_through_the_arithmetic_to_the_input(backend):
    model = model_of(
        """g (float[1, length] audio) => (y) {
            length = Shape<start = 1>(audio)
            minus = Neg(length)
            [frames] quotient = Div(minus, three)
            count = Neg(quotient)
            [cut] framed = Slice(audio, zero, count, one)
            active = Relu(framed)
            [project] y = MatMul(active, w)
        }""",
        three=np.array([3]),
        zero=np.array([0]),
        one=np.array([1]),
        w=np.ones((4, 2), np.float32),
    )
    session = samebit.InferenceSession(model.SerializeToString(), backend=backend)
    with pytest.raises(samebit.RunFailed) as caught:
        session.run(None, {"audio": np.ones((1, 10), np.float32)})
    assert str(caught.value).splitlines()[3:] == [
        "  dimension 1 of 'active' is 3:",
        "    node 'cut' (Slice) makes it 3",
        "    the Neg node that makes 'count' gives 3 from -3",
        "    node 'frames' (Div) gives -3 from -10 and 3: ONNX rounds toward zero, "
        "where Python's // gives -4",
        "    the Neg node that makes 'minus' gives -10 from 10",
        "    it is dimension 1 of input 'audio'",
    ]
