"""The outputs decide the verdict of `diff`, and its report says what changed and what to do."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from graphs import model_of, small_network
from quantized_faults import OUTPUTS, classifier, run_with_fault

import samebit

SCORES = model_of(
    "g (float[2, 4] x) => (float[2, 4] y) { [dense] y = MatMul(x, w) }",
    w=np.eye(4, dtype=np.float32),
).SerializeToString()
X = np.float32([[1, 2, 3, 4], [4, 3, 2, 1]])


def causes_in(report):
    return [finding.cause for finding in report.findings]


def test_a_stated_tolerance_decides_both_ways():
    far, near = X * np.float32(1.01), X * np.float32(1 + 2**-22)
    assert causes_in(samebit.diff(SCORES, lambda _: far, {"x": X})) == ["unexplained"]
    report = samebit.diff(SCORES, lambda _: far, {"x": X}, rtol=0.02)
    assert (report.findings, report.json["agree"], len(report.json["tolerated"])) == ([], True, 1)
    assert "agree within the stated tolerance" in str(report)
    assert samebit.diff(SCORES, lambda _: near, {"x": X}).json["agree"]
    report = samebit.diff(SCORES, lambda _: near, {"x": X}, rtol=0, atol=0)
    assert (causes_in(report), report.json["outputs"][0]["beyond"]) == (["amplified-rounding"], 8)
    with pytest.raises(samebit.InvalidArgument, match="at least 0"):
        samebit.diff(SCORES, "reference", {"x": X}, atol=-1)


def test_no_tolerance_hides_another_class_unless_it_was_a_near_tie():
    theirs = X + np.float32([[0, 0, 0, 0], [0, 1.5, 0, 0]])
    report = samebit.diff(SCORES, lambda _: theirs, {"x": X}, atol=100)
    assert str(report).startswith("In output 'y', class 0 became class 1 in row 1.\n")
    assert report.findings
    tie = np.float32([[1, 2, 4, 4 + 2**-20], [4, 3, 2, 1]])
    report = samebit.diff(SCORES, lambda _: tie + np.float32([0, 0, 2**-19, 0]), {"x": tie})
    assert (report.json["agree"], report.json["outputs"][0]["changed_tops"]) == (True, 1)


def test_outputs_that_cannot_be_judged_are_not_said_to_agree():
    model = model_of("g (float[4] x) => (float[4] y) { r = RandomNormalLike(x)\n y = Add(x, r) }")
    report = samebit.diff(model.SerializeToString(), "onnxruntime", {"x": X[0]})
    assert (report.findings, report.json["agree"]) == ([], False)
    assert "not all outputs can be judged" in report.json["verdict"]


def test_findings_are_ranked_by_their_effect_and_those_with_none_get_one_line():
    model = model_of(
        """g (int64[3] a) => (int64[3] y) {
            [idle] p = Div(a, two)
            [slight] q = Div(a, two)
            [heavy] r = Div(a, two)
            nothing = Mul(p, zero)
            much = Mul(r, hundred)
            some = Add(nothing, q)
            y = Add(some, much)
        }""",
        two=np.array(2),
        zero=np.array(0),
        hundred=np.array(100),
    )
    a = np.array([-3, -5, 8])
    theirs = dict.fromkeys("pqr", a // 2) | {"y": 101 * (a // 2)}
    report = samebit.diff(model.SerializeToString(), lambda _: theirs, {"a": a})
    assert [(x["node"], x["matters"]) for x in report.json["findings"]] == [
        ("heavy", True),
        ("slight", True),
        ("idle", False),
    ]
    assert report.json["explained"] == 1
    assert "With no effect of their own on the outputs: floor-division at 1 node." in str(report)
    assert "'idle'" not in str(report)


def test_the_share_of_a_cause_is_what_its_replay_removes():
    model = model_of(
        "g (int64[2] a) => (y) { [div] q = Div(a, two)\n y = Neg(q) }", two=np.array(2)
    )
    # Samebit's y is [1, -4]. Rounding down adds [1, 0], and another fault [0, 1].
    theirs = {"q": np.array([-2, 4]), "y": np.array([2, -3])}
    report = samebit.diff(model.SerializeToString(), lambda _: theirs, {"a": np.array([-3, 8])})
    assert sorted(causes_in(report)) == ["floor-division", "unexplained"]
    assert report.json["explained"] == pytest.approx(1 - 2**-0.5)


def test_right_values_in_a_flat_buffer_are_said_to_be_right():
    report = samebit.diff(SCORES, lambda _: X.ravel(), {"x": X})
    assert causes_in(report) == ["other-shape"]
    assert "[8] instead of [2, 4]. Its values are right" in report.findings[0].detail
    report = samebit.diff(SCORES, lambda _: X.T.ravel(), {"x": X})
    assert sorted(causes_in(report)) == ["other-shape", "transposed-layout"]


def test_unnamed_input_files_in_the_wrong_order_are_said_to_be_swapped(cli):
    model = model_of("g (int64[1] id, int64[3] a, int64[3] b) => (int64[3] y) { y = Sub(a, b) }")
    data = cli.folder / "case" / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, data.parent / "model.onnx")
    files = {"input_0": [5], "input_1": [1, 2, 3], "input_2": [9, 9, 9], "output_0": [8, 7, 6]}
    for name, values in files.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(np.array(values)), data / f"{name}.pb")
    (finding,) = cli.json("diff", "case/model.onnx", "--against", "case", status=1)["findings"]
    assert finding["cause"] == "input-mismatch"
    assert "'a' gets the data of 'b', 'b' gets the data of 'a'" in finding["detail"]


@pytest.mark.parametrize("kind", ["qdq", "qoperator", "dynamic"])
def test_saturation_is_replayed_exactly_in_each_product_and_convolution(kind):
    model, feed = classifier(kind, np.random.default_rng(0))
    draw = np.random.default_rng(2)  # With this seed, the fault is in every layer.
    tensors = run_with_fault(model, feed, "int8-saturation", draw)
    for names in (tensors, OUTPUTS):
        shown = {name: tensors[name] for name in names}
        report = samebit.diff(model.SerializeToString(), lambda _, shown=shown: shown, feed)
        assert {x.node for x in report.findings} >= {"stem", "middle", "hidden"}
        assert set(causes_in(report)) == {"int8-saturation"}
        assert report.json["explained"] > 0.99


@pytest.mark.parametrize("name", ["it's a $(model).onnx", "-\x1b[2J\n.onnx"])
def test_a_remedy_can_be_pasted_whatever_the_names(cli, name):
    model = model_of("g (int64[3] a) => (int64[3] y) { y = Div(a, two) }", two=np.array(2))
    model.graph.node[0].name = "-x; touch 'hit'"
    onnx.save(model, cli.folder / name)
    np.savez(cli.folder / "expected.npz", a=[-3, -5, 8], y=[-2, -3, 4])
    text = cli.run("diff", "--against", "expected.npz", "--", name, status=1).stdout
    assert "\x1b" not in text
    (command,) = [line for line in text.splitlines() if line.startswith("  samebit check ")]
    path = f"{cli.executable.parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-c", command], cwd=cli.folder, env={"PATH": path}, check=True)
    repaired = name.replace(".onnx", "-repaired.onnx")
    assert {x.name for x in cli.folder.iterdir()} == {name, repaired, "expected.npz"}
    cli.run("diff", f"./{repaired}", "--against", "expected.npz")


def test_a_function_may_return_nested_results_or_floats_of_another_width():
    model = model_of("g (float[2, 4] x) => (a, b, c) { a = Neg(x)\n b = Abs(x)\n c = Relu(x) }")
    for results in [(-X, (X, None, {"k": X})), {0: -X, 1: X, 2: X.astype(np.float64)}]:
        report = samebit.diff(model.SerializeToString(), lambda _, x=results: x, {"x": X})
        assert (report.json["agree"], len(report.json["outputs"])) == (True, 3)


def test_outputs_from_a_run_in_float16_are_reduced_precision():
    model, x = small_network(), np.random.default_rng(0).standard_normal((16, 4), np.float32)
    w = {x.name: onnx.numpy_helper.to_array(x).astype(np.float16) for x in model.graph.initializer}
    y = np.tanh(np.maximum(x.astype(np.float16) @ w["w1"] + w["b"], 0) @ w["w2"]) @ w["w3"]
    report = samebit.diff(model.SerializeToString(), lambda _: y, {"x": x})
    assert causes_in(report) == ["reduced-precision"]
    assert " float16" in report.findings[0].detail


@pytest.mark.parametrize(
    ("nodes", "x", "theirs"),
    [
        ("y = Identity(x)", [[1, 2, -1e9]], [[2, 1, -1e9]]),
        ("y = Identity(x)", [[[600, 0.5, 0.4, 0.3]]], [[[600, 0.5, 0.45, 0.3]]]),
    ],
    ids=["a mask", "a box beside its scores"],
)
def test_one_large_element_does_not_widen_the_tolerance(nodes, x, theirs):
    x = np.float32(x)
    model = model_of(f"g (float{list(x.shape)} x) => (y) {{ {nodes} }}").SerializeToString()
    assert samebit.diff(model, lambda _: np.float32(theirs), {"x": x}).json["outputs"][0]["beyond"]


@pytest.mark.parametrize(
    ("nodes", "theirs"),
    [
        ("y = Softmax<axis = 1>(x)", np.float32([[[0.45, 0.5], [0.55, 0.5]]])),
        ("m = MatMul(x, x)\n y = Sigmoid(m)", np.float32([[[0.4, 0.6], [0.5, 0.5]]])),
        ("y = ArgMin<axis = 1>(x)", np.int64([[[0, 0]]])),
    ],
)
def test_a_wide_tolerance_hides_no_class_at_any_rank(nodes, theirs):
    model = model_of(f"g (float[1, 2, 2] x) => (y) {{ {nodes} }}").SerializeToString()
    feed = {"x": np.float32([[[0.5, 0], [0, 0]]])}
    assert not samebit.diff(model, lambda _: theirs, feed, rtol=1, atol=1).json["agree"]


def test_sequences_and_outputs_that_are_inputs_are_judged():
    graph = "g (float[2] x) => (seq(float[2]) s, float[2] x) { s = SequenceConstruct(x, x) }"
    model, x = model_of(graph).SerializeToString(), X[0, :2]
    assert samebit.diff(model, lambda _: [[x, x], x], {"x": x}).json["agree"]
    for results in ([[x, -x], x], [[x], x], [[x, x], -x]):
        assert samebit.diff(model, lambda _, given=results: given, {"x": x}).findings


def test_a_trace_of_hashes_shows_outputs_that_only_the_usual_run_gets_wrong(tmp_path):
    """ONNX Runtime makes z / x of (1 / x) * z, though they are integers."""
    graph = "g (int64[3] x, int64[3] z) => (int64[3] y) { q = Div(one, x)\n y = Mul(q, z) }"
    model = model_of(graph, one=np.array(1)).SerializeToString()
    feed = {"x": np.array([2, 2, 2]), "z": np.array([10, 20, 40])}
    samebit.trace(model, feed, tmp_path / "trace", runtime="onnxruntime", hashes_only=True)
    assert causes_in(samebit.diff(model, tmp_path / "trace")) == ["unexplained"]


def test_two_sides_that_are_alike_agree_however_far_from_samebit():
    assert samebit.diff(SCORES, (lambda _: X**2, lambda _: X**2), {"x": X}).json["agree"]


@pytest.mark.parametrize(
    ("op", "x", "w"), [("Conv", [1, 4, 2, 2], [2, 4, 1, 1]), ("Gemm", [3, 4], [4, 2])]
)
def test_a_huge_bias_wraps_on_onnx_runtime_and_not_on_samebit(op, x, w):
    graph = f"""g (uint8{x} x) => (y) {{
        a = DequantizeLinear(x, one, origin)
        b = DequantizeLinear(w, fine, zero)
        c = DequantizeLinear(bias, fine)
        [product] d = {op}(a, b, c)
        y = QuantizeLinear(d, coarse, middle)
    }}"""
    numbers = {"one": np.float32(1), "fine": np.float32(2**-31), "coarse": np.float32(2**-6)}
    numbers |= {"origin": np.uint8(0), "middle": np.uint8(128), "zero": np.int8(0)}
    bias = np.int32([2**31 - 100, 2**29])
    model = model_of(graph, w=np.full(w, 50, np.int8), bias=bias, **numbers).SerializeToString()
    feed = {"x": np.full(x, 9, np.uint8)}
    for backend in ("cpu", "reference"):
        (y,) = samebit.InferenceSession(model, backend=backend).run(None, feed)
        assert y[0].reshape(2, -1)[:, 0].tolist() == [128 + 64, 128 + 16]
    report = samebit.diff(model, "onnxruntime", feed)
    assert [(x.node, x.cause, x.share) for x in report.findings] == [
        ("product", "bias-overflow", 1)
    ]
