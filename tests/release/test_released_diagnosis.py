"""The options, keywords, JSON keys and causes of the release's `trace`, `diff` and `check`."""

import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
import small_models
from graphs import model_of
from small_models import CEILING, CEILING_INPUT, X

import samebit

FEED = {"a": CEILING_INPUT}
LITERAL = "a=[3, 7, 10]"


@pytest.fixture
def model(cli):
    return small_models.save(CEILING, cli.folder / "model.onnx")


def assert_keys(result, keys):
    assert set(keys.split()) <= result.keys()


def index_of(trace):
    with zipfile.ZipFile(trace) as archive:
        return json.loads(archive.read("samebit-trace.json"))


def test_trace_writes_an_index_with_the_documented_keys(cli, model):
    options = ["--random", "--samples", "2", "--runtime", "onnxruntime", "--output", "run.trace"]
    result = cli.json("trace", model, *options)
    assert_keys(result, "runtime platform tensors notes")
    index = index_of(cli.folder / "run.trace")
    assert_keys(index, "format runtime platform numerics graph")
    assert result["samples"] == len(index["samples"]) == 2
    assert_keys(index["samples"][0], "inputs tensors usual_outputs")
    assert_keys(index["samples"][0]["tensors"][0], "name type shape fingerprint min max mean nans")
    assert index["samples"][0]["tensors"][0]["file"].endswith(".npy")


def test_a_trace_of_hashes_has_values_only_for_its_inputs(cli, model):
    cli.run("trace", model, "--input", LITERAL, "--hashes-only", "--output", "run.trace")
    [sample] = index_of(cli.folder / "run.trace")["samples"]
    assert ("file" in sample["inputs"][0], "file" in sample["tensors"][0]) == (True, False)


def test_diff_reports_a_finding_and_writes_a_page_and_a_reproducer(cli, model):
    np.savez(cli.folder / "expected.npz", y=[1, 3, 4], **FEED)
    options = ["--against", "expected.npz", "--html", "page.html", "--reproducer", "faults"]
    result = cli.json("diff", model, *options, status=1)
    assert_keys(result, "verdict samples ours theirs rounding reproducers notes")
    assert_keys(result["nodes"][0], "node op own total")
    assert_keys(result["outputs"][0], "name sample error changed_tops")
    [finding] = result["findings"]
    assert (finding["node"], finding["op"], finding["cause"]) == ("divide", "Div", "floor-division")
    assert_keys(finding, "detail remedy side sample tensor from_float64")
    assert_keys(finding["error"], "absolute relative ulps worst")
    assert (finding["error"]["differing"], finding["error"]["elements"]) == (2, 3)
    assert "floor-division" in (cli.folder / "page.html").read_text(encoding="utf-8")
    assert cli.json("test", "faults")["passed"] == 1


def test_diff_takes_every_kind_of_other_side(cli):
    case = small_models.write_case(cli.folder / "case")
    model = case / "model.onnx"
    for sides in (["onnxruntime"], ["reference"], [case], [model], ["reference", "cpu"]):
        options = [word for side in sides for word in ("--against", side)]
        result = cli.json("diff", model, "--data", case, *options)
        assert result["nodes"]
        assert result["findings"] == []


def test_check_reports_and_repairs_a_chosen_node(cli, model):
    result = cli.json("check", model, "--input", LITERAL, status=1)
    assert_keys(result, "verdict samples notes")
    assert_keys(result["findings"][0], "node op cause detail remedy")
    options = ["--fix", "floor-division", "--node", "divide", "--output", "repaired.onnx"]
    assert cli.json("check", model, *options)["repaired"]
    assert cli.values("repaired.onnx", "--input", LITERAL) == [1, 3, 4]


def test_python_traces_and_compares(model, tmp_path):
    samebit.trace(model=model, inputs=[FEED, FEED], output=tmp_path / "run", runtime="onnxruntime")
    index = index_of(tmp_path / "run")
    assert (index["runtime"].startswith("ONNX Runtime"), len(index["samples"])) == (True, 2)
    page = tmp_path / "page.html"
    report = samebit.diff(
        model=model, against=lambda feed: [-(-feed["a"] // 3)], inputs=FEED, html=page
    )
    assert {x.node: x.cause for x in report.findings} == {"divide": "floor-division"}
    assert "floor-division at 'divide'" in str(report)
    assert "floor-division" in page.read_text(encoding="utf-8")


def test_python_checks_and_repairs(model, tmp_path):
    assert [x.cause for x in samebit.check(model=model, inputs=FEED).findings] == ["floor-division"]
    samebit.check(model, fix="floor-division", output=tmp_path / "repaired.onnx")
    repaired = samebit.InferenceSession(tmp_path / "repaired.onnx")
    assert repaired.run(None, FEED)[0].tolist() == [1, 3, 4]


def graph_of(nodes, x, **weights):
    kind = {"float32": "float"}.get(x.dtype.name, x.dtype.name)
    graph = f"g ({kind}{list(x.shape)} x) => (y) {{ {nodes} }}"
    return model_of(graph, **weights).SerializeToString()


BYTES, WEIGHTS = np.full((1, 2), 255, np.uint8), np.full((2, 1), 127, np.int8)
FRACTIONS = np.float32([0.1, 0.2, 0.3, 0.7])
# For each cause: the nodes, their input, and what a runtime with that fault gives.
FAULTS = {
    "int8-saturation": ("y = MatMulInteger(x, w)", BYTES, np.int32([[32767]])),
    "cast-out-of-range": ("y = Cast<to = 6>(x)", np.float32([1e20]), np.int32([-(2**31)])),
    "tie-order": ("y = ArgMax(x)", np.float32([1, 1]), np.int64([1])),
    "flushed-subnormals": ("y = Sqrt(x)", np.float32([1e-40]), np.float32([0])),
    "reduced-precision": ("y = Abs(x)", FRACTIONS, np.float32(np.float16(FRACTIONS))),
    "transposed-layout": ("y = Neg(x)", X, -X.T),
    "swapped-outputs": ("y, z = Split<num_outputs = 2>(x)", FRACTIONS, FRACTIONS[2:]),
    "unexplained": ("y = Neg(x)", X, X + 100),
}
RISKS = {
    "int8-saturation": ("y = MatMulInteger(x, w)", BYTES),
    "cast-out-of-range": ("y = Cast<to = 6>(x)", np.float32([1e20])),
    "float16-overflow": ("half = Cast<to = 10>(x) y = Mul(half, half)", np.float32([1000])),
    "batch-coupling": ("y, scale, zero = DynamicQuantizeLinear(x)", X),
    "nan": ("y = Sqrt(x)", X),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_diff_names_each_cause_as_the_release_did(cause):
    nodes, x, theirs = FAULTS[cause]
    report = samebit.diff(graph_of(nodes, x, w=WEIGHTS), lambda _: {"y": theirs}, {"x": x})
    assert [finding.cause for finding in report.findings] == [cause]


@pytest.mark.parametrize("cause", RISKS)
def test_check_names_each_cause_as_the_release_did(cause):
    nodes, x = RISKS[cause]
    report = samebit.check(graph_of(nodes, x, w=WEIGHTS), {"x": x})
    assert cause in [finding.cause for finding in report.findings]


def test_saturating_weights_are_repaired_without_a_change_of_result(cli):
    (cli.folder / "model.onnx").write_bytes(graph_of("y = MatMulInteger(x, w)", BYTES, w=WEIGHTS))
    cli.run("check", "model.onnx", "--fix", "int8-saturation", "--output", "repaired.onnx")
    assert cli.json("check", "repaired.onnx")["findings"] == []
    assert cli.values("repaired.onnx", "--input", "x=[[255, 255]]") == [[2 * 255 * 127]]


def test_a_model_that_the_other_runtime_refuses_is_a_finding():
    model = graph_of("y = Erf(x)", np.ones(1, ml_dtypes.bfloat16))
    report = samebit.diff(model, "onnxruntime", {"x": np.ones(1, ml_dtypes.bfloat16)})
    assert [finding.cause for finding in report.findings] == ["refusal"]
