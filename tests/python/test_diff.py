"""`samebit.diff` against functions, second models and the real ONNX Runtime."""

import demo
import numpy as np
import onnx
import pytest
from graphs import model_of, small_network
from planted_faults import FAULTS, MODELS, faulty_runtime, plant

import samebit


def findings_of(model, against, inputs=None, **options):
    report = samebit.diff(model.SerializeToString(), against, inputs, **options)
    return [(finding.node, finding.cause) for finding in report.findings]


@pytest.mark.parametrize("name", MODELS)
def test_a_sound_runtime_gives_no_finding(name):
    model, feed = MODELS[name](np.random.default_rng(0))
    assert findings_of(model, faulty_runtime(model, {}), feed) == []


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("cause", FAULTS)
def test_a_planted_fault_is_found_at_its_node(cause, seed):
    model, feed, node = plant(cause, seed)
    assert findings_of(model, faulty_runtime(model, {node: cause}), feed) == [(node, cause)]


def test_every_faulty_node_shows_and_those_that_only_inherit_do_not():
    model, feed = MODELS["integer"](np.random.default_rng(0))
    faults = {"product": "int8-saturation", "coarse": "floor-division", "sum": "unexplained"}
    report = samebit.diff(model.SerializeToString(), faulty_runtime(model, faults), feed)
    assert {finding.node: finding.cause for finding in report.findings} == faults
    heir = next(node for node in report.json["nodes"] if node["node"] == "one")
    assert heir["own"] == 0 < heir["total"]


@pytest.mark.parametrize(
    ("name", "node", "cause"),
    [
        ("integer", "other", "int8-saturation"),
        ("integer", "coarse", "floor-division"),
        ("dense", "squash", "reduced-precision"),
    ],
)
def test_a_known_cause_is_found_from_the_outputs_alone(name, node, cause):
    model, feed = MODELS[name](np.random.default_rng(1))
    runtime = faulty_runtime(model, {node: cause})
    assert findings_of(model, lambda inputs: {"y": runtime(inputs)["y"]}, feed) == [(node, cause)]


def test_float64_says_which_side_is_nearer_and_a_moved_top_class_is_told():
    feed = {"x": np.random.default_rng(0).standard_normal((3, 4), np.float32)}
    model = small_network().SerializeToString()
    (y,) = samebit.InferenceSession(model).run(None, feed)
    y[1, y[1].argmin()] = 100
    report = samebit.diff(model, lambda _: y, feed)
    errors = report.json["findings"][0]["from_float64"]
    assert errors["ours"] < 1e-5 < errors["theirs"]
    assert report.json["outputs"][0]["changed_tops"] == 1


def test_a_sum_that_cancels_explains_a_difference_and_does_not_excuse_it():
    model = model_of("g (float[4096] x) => (float[1] y) { y = ReduceSum(x) }")
    half = np.random.default_rng(0).standard_normal(2048, np.float32) * 100
    x = np.concatenate([half, -half[::-1]])
    rounded = np.cumsum(x)[-1:] + np.float32(1e-4)
    assert findings_of(model, lambda _: rounded, {"x": x}) == [("y", "amplified-rounding")]
    assert findings_of(model, lambda _: rounded, {"x": x}, atol=0.01) == []
    assert findings_of(model, lambda _: np.ones(1, np.float32), {"x": x}) == [("y", "unexplained")]


LOOP = """g (int64[3] a, int64 trips) => (int64[3] y, int64[n, 3] steps) {
    [repeat] y, steps = Loop(trips, , a) <body = b (int64 i, bool go, int64[3] x)
                                            => (bool on, int64[3] next, int64[3] seen) {
        on = Identity(go)
        [halve] next = Div(x, two)
        seen = Identity(next)
    }>
}"""


def test_a_fault_inside_a_loop_is_named_and_can_show_in_one_sample_only():
    def floored(feed):
        steps = np.array([feed["a"] // 2, feed["a"] // 4])
        return [steps[-1], steps]

    samples = [{"a": np.array(a), "trips": np.array(2)} for a in ([9, 8, 7], [9, -8, -7])]
    model = model_of(LOOP, two=np.array(2)).SerializeToString()
    (finding,) = samebit.diff(model, floored, samples).json["findings"]
    assert (finding["node"], finding["cause"]) == ("repeat/body/halve", "floor-division")
    assert finding["sample"] == 1


def test_a_second_model_in_fewer_bits_is_told_from_one_that_is_wrong(tmp_path):
    def variant(middle):
        return model_of(f"g (float[50] x) => (float[50] y) {{ {middle}\n [last] y = Exp(h) }}")

    model, feed = variant("[first] h = Neg(x)"), {"x": np.linspace(0, 1, 50, dtype=np.float32)}
    for middle, cause in [
        ("n = Neg(x)\n half = Cast<to = 10>(n)\n h = Cast<to = 1>(half)", "reduced-precision"),
        ("h = Abs(x)", "unexplained"),
    ]:
        onnx.save(variant(middle), tmp_path / "second.onnx")
        assert findings_of(model, tmp_path / "second.onnx", feed) == [("first", cause)]


def test_onnx_runtime_and_the_reference_agree_on_the_demo():
    feed = {"image": np.load(demo.IMAGE)}
    assert "agree exactly" in str(samebit.diff(demo.MODEL, "reference", feed))
    report = samebit.diff(demo.MODEL, "onnxruntime", feed)
    assert (report.findings, report.json["theirs"][:12]) == ([], "ONNX Runtime")
    assert report.json["rounding"]["nodes"] > 0


SCALED_CONVOLUTION = """g (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y) {
    a = Neg(x)
    b = Abs(a)
    c = Conv(b, w)
    [scale] d = Mul(c, k)
    e = Neg(d)
    y = Abs(e)
}"""


def test_a_fusion_that_showing_tensors_turns_off_is_found_by_bisection(tmp_path):
    """ONNX Runtime multiplies the weights by the scale, which overflows."""
    large = np.array(1e30, np.float32)
    model = model_of(SCALED_CONVOLUTION, w=large.reshape(1, 1, 1, 1), k=large)
    feed = {"x": np.full((1, 1, 4, 4), 1e-30, np.float32)}
    found = findings_of(model, "onnxruntime", feed, reproducer=tmp_path)
    assert found == [("scale", "optimizer")]
    small = onnx.load(tmp_path / "1-optimizer" / "model.onnx")
    onnx.checker.check_model(small, full_check=True)
    assert [node.op_type for node in small.graph.node] == ["Conv", "Mul"]
    assert findings_of(small, tmp_path / "1-optimizer") == []
    inputs, _ = samebit.load_test_data(tmp_path / "1-optimizer")
    assert findings_of(small, "onnxruntime", inputs) == found

    samebit.trace(model.SerializeToString(), feed, tmp_path / "trace", runtime="onnxruntime")
    assert findings_of(model, tmp_path / "trace") == [("y", "optimizer")]


def test_a_node_that_onnx_runtime_cannot_run_is_named():
    model = model_of("""g (float[2] x) => (float[2] y) {
        small = Cast<to = 4>(x)
        [pick] same = Pow(x, small)
        y = Neg(same)
    }""")
    assert findings_of(model, "onnxruntime", {"x": np.ones(2, np.float32)}) == [("pick", "refusal")]


def test_mistakes_get_a_message():
    model, feed = small_network().SerializeToString(), {"x": np.ones((1, 4), np.float32)}
    for against, fragment in [
        (lambda _: {"z": feed["x"]}, "no tensor 'z'"),
        (lambda _: {}, "no tensor that can be compared"),
        (lambda _: [1, 2], "gives 2 values"),
        ("absent.trace", "does not exist"),
    ]:
        with pytest.raises(samebit.Error, match=fragment):
            samebit.diff(model, against, feed)
    with pytest.raises(ZeroDivisionError):
        samebit.diff(model, lambda _: 1 / 0, feed)
