"""The same bits from every build, on real and emulated CPUs. `make test-cross` makes the builds."""

import json

import conformance
import demo
import language_model_cases
import numpy as np
import onnx
import ort_cases
import pytest
from graphs import model_of
from machines import MACHINES

ORT_CASES = ort_cases.CASES | language_model_cases.CASES


@pytest.fixture(params=MACHINES.values(), ids=MACHINES)
def machine(request):
    return request.param


def test_the_fastest_target_is_chosen(machine):
    assert json.loads(machine.samebit("info", "--json"))["target"] == machine.target


def test_the_committed_fingerprints_hold(machine):
    assert machine.target in machine.samebit("selftest")


def test_the_demo_has_the_fingerprint_in_the_readme(machine):
    assert demo.fingerprint_in(machine.samebit(*demo.ARGUMENTS)) == demo.promised_fingerprint()


def test_exported_networks_give_the_answers_of_pytorch(machine):
    report = machine.samebit("test", "tests/exported")
    assert "linear_relu" in report
    assert "lstm" in report


def test_integer_products_do_not_saturate(machine, tmp_path):
    graph = "g (uint8[1, 64] a) => (int32[1, 1] y) { y = MatMulInteger(a, b) }"
    model, a, result = tmp_path / "model.onnx", tmp_path / "a.npy", tmp_path / "result.npz"
    onnx.save(model_of(graph, b=np.full((64, 1), 127, np.int8)), model)
    np.save(a, np.full((1, 64), 255, np.uint8))
    machine.samebit("run", model, "--input", f"a={a}", "--output", result)
    assert np.load(result)["y"].tolist() == [[2072640]]


def test_a_compressed_archive_is_read(machine, tmp_path):
    model, data, result = tmp_path / "model.onnx", tmp_path / "data.npz", tmp_path / "result.npz"
    onnx.save(model_of("g (int32[N] x) => (int32[N] y) { y = Neg(x) }"), model)
    x = np.arange(100_000, dtype=np.int32) // 7
    np.savez_compressed(data, x=x)
    machine.samebit("run", model, "--data", data, "--output", result)
    np.testing.assert_array_equal(np.load(result)["y"], -x)


def conformance_fingerprints(machine, *options):
    fingerprints = {}
    cases = [conformance.label(case) for case in conformance.EXPECTED_TO_PASS]
    for first in range(0, len(cases), 400):  # A command line on Windows has 32,767 characters.
        batch = cases[first : first + 400]
        arguments = ["test", "--json", *options, *batch]
        report = machine.samebit(*arguments, cwd=conformance.DATA, statuses=conformance.STATUSES)
        for case in json.loads(report)["cases"]:
            fingerprints[case["name"].replace("\\", "/")] = case["fingerprints"]
    return fingerprints


@pytest.fixture(scope="module")
def fingerprints_of_the_host():
    fingerprints = conformance_fingerprints(MACHINES["host-gcc"], "--backend", "reference")
    assert len(fingerprints) == len(conformance.EXPECTED_TO_PASS)
    assert all(fingerprints.values())
    return fingerprints


def test_conformance_cases_have_the_bits_of_the_host(machine, fingerprints_of_the_host):
    assert conformance_fingerprints(machine) == fingerprints_of_the_host


@pytest.fixture(scope="module")
def ort_case_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ort_cases")
    for name, sample in ORT_CASES.items():
        sample.save(folder / name, sample.on_samebit(backend="reference"))
    return folder


def ort_case_fingerprints(machine, folder, *options):
    report = json.loads(machine.samebit("test", "--json", *options, *ORT_CASES, cwd=folder))
    return {case["name"]: case["fingerprints"] for case in report["cases"]}


def test_the_operators_of_onnx_runtime_have_the_bits_of_the_host(machine, ort_case_folder):
    expected = ort_case_fingerprints(
        MACHINES["host-gcc"], ort_case_folder, "--backend", "reference"
    )
    assert len(expected) == len(ORT_CASES)
    assert all(expected.values())
    assert ort_case_fingerprints(machine, ort_case_folder) == expected
