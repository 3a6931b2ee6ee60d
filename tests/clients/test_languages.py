"""Programs on the official and the usual bindings, none of which knows of samebit."""

import json
import os
import re
import subprocess

import demo
import numpy as np
import programs
import pytest
from programs import libraries_in
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import samebit
from zoo import models, text

# Each needs a feature that docs/switching.md lists as absent.
GO_TESTS_THAT_FAIL = {
    "TestAllocatorGetStats",
    "TestLoraAdapter",
    "TestLoraAdapterWithNilAllocator",
}


@pytest.fixture(scope="module", params=["cxx", "java", "node", "rust", "go"])
def program(request, library):
    return getattr(programs, request.param)(library)


@pytest.mark.parametrize("name", ["minilm", "minilm-int8"])
def test_a_program_gets_the_bits_of_the_command_line(program, name, executable, library, tmp_path):
    model = models.load(name)
    np.savez(tmp_path / "inputs.npz", **model.inputs)
    options = ["--data", "inputs.npz", "--output", "outputs.npz"]
    demo.output_of(executable, "run", model.path, *options, cwd=tmp_path)
    expected = np.load(tmp_path / "outputs.npz")["last_hidden_state"]

    tokens = list(map(str, model.inputs["input_ids"][0]))
    for way, run in (("exec", program.under_exec), ("by-hand", program.switched().run)):
        assert libraries_in(run(model.path, tmp_path / way, *tokens)) == {str(library)}
        assert (tmp_path / way).read_bytes() == expected.tobytes()


def test_a_captured_run_of_a_java_program_can_be_compared_with_ort(executable, library, tmp_path):
    arguments = models.load("minilm").path, tmp_path / "bits", "101", "2023", "102"
    programs.java(library).under_exec(*arguments, options=["--capture", tmp_path / "cases"])
    [case] = tmp_path.glob("cases/*")
    assert samebit.load_test_data(case)[0]["input_ids"].tolist() == [[101, 2023, 102]]
    options = ["--data", case, "--against", "onnxruntime"]
    assert "ONNX Runtime" in demo.output_of(executable, "diff", case / "model.onnx", *options)


def test_transformers_js_embeds_with_our_bits(library, minilm_folder):
    program = programs.node(library, "transformers-js")
    printed = program.under_exec(minilm_folder, text.SENTENCE)
    assert libraries_in(printed) == {str(library)}
    assert str(library) not in libraries_in(program.run(minilm_folder, text.SENTENCE))
    ids, states = json.loads(printed.partition("\n")[0])
    ids = np.int64([ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    [expected] = samebit.InferenceSession(minilm_folder / "onnx/model.onnx").run(None, feed)
    assert np.float32(states).tobytes() == expected.tobytes()


def test_java_reads_a_classifiers_sequence_of_maps(library, tmp_path):
    iris = load_iris()
    rows = iris.data.astype(np.float32)
    forest = RandomForestClassifier(20, random_state=0).fit(rows, iris.target_names[iris.target])
    path, rows = tmp_path / "forest.onnx", rows[[0, 70, 133]]
    path.write_bytes(to_onnx(forest, rows).SerializeToString())

    arguments = [",".join(map(str, row)) for row in rows]
    printed = programs.java(library, "Classify.java").under_exec(
        path, tmp_path / "lines", *arguments
    )
    assert libraries_in(printed) == {str(library)}
    lines = [line.split() for line in (tmp_path / "lines").read_text().splitlines()]
    assert [line[0] for line in lines] == forest.predict(rows).tolist()
    scores = [dict(field.split("=") for field in line[1:]) for line in lines]
    maps = [{label: float(np.float32(score)) for label, score in row.items()} for row in scores]
    assert maps == samebit.InferenceSession(path).run(None, {"X": rows})[1]


def test_the_go_bindings_own_suite_passes_but_for_absent_features(library):
    program = programs.go(library)
    result = subprocess.run(
        ["go", "test", "-mod=mod", "-count=1", "-json", programs.GO_BINDING],
        cwd=program.command[0].parent,
        env=os.environ | {"ONNXRUNTIME_SHARED_LIBRARY_PATH": str(library)},
        capture_output=True,
        text=True,
    )
    events = [json.loads(line) for line in result.stdout.splitlines()]
    tests = {
        verdict: {x["Test"] for x in events if x["Action"] == verdict and "Test" in x}
        for verdict in ("run", "pass", "skip", "fail")
    }
    print({verdict: len(names) for verdict, names in tests.items()}, sorted(tests["skip"]))
    assert tests["fail"] == GO_TESTS_THAT_FAIL, "".join(x.get("Output", "") for x in events)
    assert tests["run"] == tests["pass"] | tests["skip"] | tests["fail"]
    assert len(tests["pass"]) >= 48


@pytest.mark.parametrize("found_by", ["variable", "executable"])
def test_the_julia_package_passes_its_tests(found_by, executable, library):
    julia = programs.conda_environment(programs.JULIA_PACKAGE) / "bin" / "julia"
    variables = {
        "variable": {"SAMEBIT_LIBRARY": library},
        "executable": {"SAMEBIT_LIBRARY": "", "PATH": f"{executable.parent}:{os.environ['PATH']}"},
    }[found_by]
    variables |= {"JULIA_DEPOT_PATH": f"{demo.ROOT}/build/clients/julia:"}
    command = [julia, "--startup-file=no", "--threads=4", "--project=bindings/julia"]
    printed = programs.Program(command, variables).run("bindings/julia/test/runtests.jl")
    assert re.search(r"^Samebit +\| +(\d+) +\1 ", printed, re.MULTILINE), printed
    printed = programs.Program(command, variables).run("tests/release/options.jl")
    assert re.search(r"^released options .*\| +2 +2 ", printed, re.MULTILINE), printed
