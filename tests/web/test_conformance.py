"""ONNX's conformance cases have the fingerprints of the native reference back end."""

import io
import json

import conformance
import onnx
import pytest
from machines import MACHINES


@pytest.fixture(scope="module")
def native_fingerprints():
    cases = map(conformance.label, conformance.EXPECTED_TO_PASS)
    arguments = ["test", "--json", "--backend", "reference", *cases]
    report = MACHINES["host-gcc"].samebit(
        *arguments, cwd=conformance.DATA, statuses=conformance.STATUSES
    )
    fingerprints = {case["name"]: case["fingerprints"] for case in json.loads(report)["cases"]}
    assert len(fingerprints) == len(conformance.EXPECTED_TO_PASS)
    assert all(fingerprints.values())
    return fingerprints


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """All files end to end, and for each case the places of its model and of its inputs."""
    stream = io.BytesIO()

    def add(path):
        begin = stream.tell()
        return path.name, begin, begin + stream.write(path.read_bytes())

    cases = {}
    for case in conformance.EXPECTED_TO_PASS:
        graph = onnx.load(case / "model.onnx").graph
        weights = {weight.name for weight in graph.initializer}
        names = [value.name for value in graph.input if value.name not in weights]
        sets = [
            {names[int(file.stem.partition("_")[2])]: add(file) for file in data.glob("input_*.pb")}
            for data in sorted(case.glob("test_data_set_*"))
        ]
        cases[conformance.label(case)] = {"model": add(case / "model.onnx"), "sets": sets}
    path = tmp_path_factory.mktemp("conformance") / "cases.bin"
    path.write_bytes(stream.getvalue())
    return path, cases


def test_conformance_cases_have_the_native_bits(site, configuration, archive, native_fingerprints):
    path, cases = archive
    result = configuration.call(site, "conformance", archive=site.link(path), cases=cases)
    assert result["fingerprints"] == native_fingerprints
