"""`samebit trace`, `diff` and `check`: their files, their exit status and what they print."""

import json
import os
import random
import zipfile

import demo
import numpy as np
import onnx
import pytest
from graphs import model_of

HOSTILE = '<img src=x onerror="document.title=1">\x1b[2J'

# A library whose sessions end the process. Slot 8 is CreateSessionFromArray.
CRASHING_RUNTIME = """
#include <csignal>
static void* succeed() { return nullptr; }
static void* crash() { std::raise(SIGSEGV); return nullptr; }
static void* (*table[64])();
static const void* api(unsigned version) {
  for (auto& slot : table) slot = succeed;
  table[8] = crash;
  return version < 10 ? table : nullptr;
}
static const char* version() { return "0.0"; }
static const struct { const void* (*api)(unsigned); const char* (*version)(); } base{api, version};
extern "C" const void* OrtGetApiBase() { return &base; }
"""


@pytest.fixture
def ceiling(cli):
    graph = "g (int64[3] a) => (int64[3] y) { minus = Neg(a)\n q = Div(minus, three)\n y = Neg(q) }"
    model = model_of(graph, three=np.array(3))
    model.graph.node[1].name = HOSTILE
    onnx.save(model, cli.folder / "model.onnx")
    np.savez(cli.folder / "expected.npz", a=[3, 7, 10], y=[1, 3, 4])
    return "model.onnx"


def findings_in(report):
    return [(x["node"], x["op"], x["cause"]) for x in report["findings"]]


def test_a_finding_is_status_1_and_a_name_stays_text(cli, ceiling):
    arguments = ["diff", ceiling, "--against", "expected.npz", "--html", "page.html"]
    assert findings_in(cli.json(*arguments, status=1)) == [(HOSTILE, "Div", "floor-division")]
    page = (cli.folder / "page.html").read_text()
    assert "<img" not in page
    for text in (
        page,
        cli.run(*arguments, status=1).stdout,
        cli.run("check", ceiling, status=1).stdout,
    ):
        assert "\x1b" not in text
        assert r"\x1b[2J" in text


def test_a_repaired_model_agrees(cli, ceiling):
    cli.run("check", ceiling, "--fix", "floor-division", "--output", "repaired.onnx")
    assert "agree exactly" in cli.run("diff", "repaired.onnx", "--against", "expected.npz").stdout
    assert "an input" in cli.error("check", ceiling, "--fix", "floor-division", "--output", ceiling)
    assert "not 'nan'" in cli.error("check", ceiling, "--fix", "nan", "--output", "other.onnx")


@pytest.mark.parametrize("form", [[], ["--hashes-only"]], ids=["values", "hashes"])
def test_a_trace_brings_its_inputs_and_shows_a_cause(cli, ceiling, form):
    cli.run("check", ceiling, "--fix", "floor-division", "--output", "repaired.onnx")
    for model, output in [(ceiling, "own"), ("repaired.onnx", "floored")]:
        cli.run("trace", model, "--input", "a=[3, 7, 10]", "--output", output, *form)
    assert cli.json("diff", ceiling, "--against", "own")["findings"] == []
    report = cli.json("diff", ceiling, "--against", "own", "--against", "floored", status=1)
    assert findings_in(report) == [(HOSTILE, "Div", "floor-division")]
    assert any("another graph" in note for note in report["notes"])
    assert (
        cli.json("diff", ceiling, "--against", "floored", "--against", "floored")["findings"] == []
    )
    assert "another input 'a'" in cli.error(
        "diff", ceiling, "--against", "own", "--input", "a=[1, 2, 3]"
    )


def test_a_trace_is_a_zip_of_arrays_with_an_index(cli):
    cli.run("trace", demo.MODEL, "--random", "--samples", "2", "--output", "run.trace")
    with zipfile.ZipFile(cli.folder / "run.trace") as archive:
        index = json.loads(archive.read("samebit-trace.json"))
        first, second = (np.load(archive.open(x["inputs"][0]["file"])) for x in index["samples"])
    assert (index["format"], first.shape) == (1, (1, 1, 8, 8))
    assert not np.array_equal(first, second)
    entry = next(x for x in index["samples"][0]["tensors"] if x["name"] == "probabilities")
    run = cli.json("run", demo.MODEL, "--random", "--tensor", "probabilities")
    assert entry["fingerprint"] == run["fingerprint"]
    assert cli.json("diff", demo.MODEL, "--against", "run.trace")["samples"] == 2


def test_a_damaged_or_later_trace_gives_an_error(cli, ceiling):
    cli.run("trace", ceiling, "--input", "a=[3, 7, 10]", "--output", "sound")
    with zipfile.ZipFile(cli.folder / "sound") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def with_index(text):
        with zipfile.ZipFile(cli.folder / "other", "w") as archive:
            for name, contents in (members | {"samebit-trace.json": text}).items():
                archive.writestr(name, contents)
        return ["diff", ceiling, "--against", "other"]

    index = members["samebit-trace.json"].decode()
    assert "format 2" in cli.error(*with_index(json.dumps(json.loads(index) | {"format": 2})))
    for key in random.Random(0).sample(
        ["samples", "inputs", "tensors", "type", "name", "0.npy"], 6
    ):
        assert "cannot read 'other'" in cli.error(*with_index(index.replace(f'"{key}"', '"x"')))


def test_a_crash_of_the_other_runtime_is_a_finding(cli, ceiling):
    (cli.folder / "crash.cc").write_text(CRASHING_RUNTIME)
    compiler = os.environ.get("CXX", "c++")
    demo.output_of(compiler, "-shared", "-fPIC", "crash.cc", "-o", "crash.so", cwd=cli.folder)
    report = cli.json("diff", ceiling, "--against", "crash.so", "--random", status=1)
    (finding,) = report["findings"]
    assert finding["cause"] == "crash"
    assert "signal 11" in finding["detail"]


def test_our_own_stand_in_is_not_taken_for_onnx_runtime(cli, ceiling, monkeypatch):
    folder = cli.folder / "site" / "onnxruntime" / "capi"
    folder.mkdir(parents=True)
    (folder / "libonnxruntime.so.1").symlink_to(cli.json("info")["ort_library"])
    real = os.path.dirname(os.path.dirname(onnx.__file__))
    monkeypatch.setenv("PYTHONPATH", f"{cli.folder / 'site'}:{real}")
    report = cli.json("diff", ceiling, "--against", "onnxruntime", "--random")
    assert report["theirs"].startswith("ONNX Runtime 1.")
