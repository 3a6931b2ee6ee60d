"""Traces that the release wrote still open, and their tensors are still compared."""

from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

import samebit

FOLDER = Path(__file__).parent / "traces"
MODEL = FOLDER / "model.onnx"
TRACES = ["full", "hashes", "onnxruntime"]


@pytest.fixture(params=["command", "python"])
def diff(request, cli):
    def compare(model, name, status):
        trace = FOLDER / f"{name}.trace"
        if request.param == "python":
            return samebit.diff(model, trace).json
        return cli.json("diff", model, "--against", trace, status=status)

    return compare


@pytest.mark.parametrize("name", TRACES)
def test_diff_compares_every_node_and_finds_nothing(diff, name):
    report = diff(MODEL, name, status=0)
    assert report["findings"] == []
    assert (report["samples"], len(report["nodes"])) == (2, 10)
    assert not any("another graph" in note for note in report["notes"])


@pytest.mark.parametrize("name", ["full", "hashes"])
def test_our_own_traces_agree_in_every_bit(diff, name):
    assert diff(MODEL, name, status=0)["rounding"]["nodes"] == 0


@pytest.mark.parametrize("name", TRACES)
def test_a_changed_weight_is_found_at_its_node(diff, name, tmp_path):
    model = onnx.load(MODEL)
    [weight] = [x for x in model.graph.initializer if x.name == "projection"]
    values = numpy_helper.to_array(weight).copy()
    values[:, 0] += 1
    weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    onnx.save(model, tmp_path / "changed.onnx")
    report = diff(tmp_path / "changed.onnx", name, status=1)
    assert [finding["node"] for finding in report["findings"]] == ["project"]
