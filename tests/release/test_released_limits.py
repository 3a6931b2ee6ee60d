"""Each limit of the release keeps its name, its error code, and the ways to set it."""

import excesses
import numpy as np
import pytest
import small_models
from graphs import model_of

import samebit

CODES = {
    "memory": "out_of_memory",
    "elements": "out_of_memory",
    "rank": "limit_exceeded",
    "text_bytes": "limit_exceeded",
    "graph_depth": "limit_exceeded",
    "function_nodes": "limit_exceeded",
    "function_bytes": "limit_exceeded",
    "json_depth": "limit_exceeded",
    "expanded_bytes": "limit_exceeded",
    "regex_size": "limit_exceeded",
    "regex_work": "limit_exceeded",
    "load_ms": "cancelled",
    "run_ms": "cancelled",
}


def exceed(limit, folder):
    """The arguments of a `samebit run` that needs more than 10 of this limit."""
    if limit == "run_ms":
        return [small_models.save(small_models.ENDLESS, folder / "model.onnx"), "--random"]
    if limit == "load_ms":
        graph = "g () => (y) { x = ConstantOfShape(n) p = MatMul(x, x) y = ReduceSum(p) }"
        model = model_of(graph, n=np.int64([4096, 4096]))
        return [small_models.save(model, folder / "model.onnx")]
    return excesses.write(limit, "model" if limit in excesses.MODELS else "input", folder)


@pytest.mark.parametrize("limit", CODES)
def test_a_limit_refuses_with_its_code_and_its_name(cli, limit):
    arguments = exceed(limit, cli.folder)
    error = cli.json("run", *arguments, "--limit", f"{limit}=10", status=2)["error"]
    assert error["code"] == CODES[limit]
    assert f"{limit}=10" in error["message"]


def test_amounts_may_have_suffixes_in_the_environment_and_in_the_option(cli, monkeypatch):
    monkeypatch.setenv("SAMEBIT_LIMITS", "memory=2G,run_ms=500,regex_size=3K")
    limits = cli.json("info", "--limit", "text_bytes=5M", "--limit", "expanded_bytes=1T")["limits"]
    names = ["memory", "run_ms", "regex_size", "text_bytes", "expanded_bytes"]
    assert [limits[name] for name in names] == [2**31, 500, 3 * 2**10, 5 * 2**20, 2**40]


@pytest.mark.parametrize("limit", CODES)
def test_python_sets_and_reads_a_limit(limit):
    before = samebit.limits()[limit]
    try:
        samebit.set_limit(limit, 100)
        assert samebit.limits()[limit] == 100
    finally:
        samebit.set_limit(limit, before)
