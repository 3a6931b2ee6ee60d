"""ONNX's conformance cases keep the bits that the release's reference back end gave."""

import onnx
import onnx_data
import pytest
import released

import samebit


def fingerprint_of(case, backend="cpu"):
    """Covers all outputs of all the case's data sets, in order."""
    session = samebit.InferenceSession(case / "model.onnx", backend=backend, threads=1)
    data_sets = sorted(case.glob("test_data_set_*"))
    feeds = [samebit.load_test_data(data_set).inputs for data_set in data_sets]
    return samebit.fingerprint([y for feed in feeds for y in session.run(None, feed)])


def test_the_cases_of_onnx_1_22_keep_their_bits():
    folder = onnx_data.stored()
    actual = {case: fingerprint_of(folder / case) for case in released.read("onnx-1.22.0")}
    assert len(actual) == 1887
    released.assert_unchanged("onnx-1.22.0", actual)


def test_the_cases_that_onnx_1_24_added_keep_their_bits():
    assert onnx.__version__ == "1.24.0", "another version generates other cases"
    folder = onnx_data.generated()
    actual = {case: fingerprint_of(folder / case) for case in released.read("onnx-1.24.0")}
    assert len(actual) == 447
    released.assert_unchanged("onnx-1.24.0", actual)


def test_the_selftest_keeps_each_of_its_families_and_their_fingerprints(cli):
    results = cli.json("selftest")["results"]
    now = {x["family"].replace(" ", "_"): x["expected"] for x in results}
    released.assert_unchanged("selftest", {name: now[name] for name in released.read("selftest")})


def test_each_correction_changes_a_recorded_fingerprint():
    recorded = {
        f"{record}/{case}": fingerprint
        for record in released.RECORDS
        for case, fingerprint in released.read(record).items()
    }
    corrections = released.read("corrections")
    assert corrections.keys() - recorded.keys() == set()
    assert [case for case in corrections if corrections[case] == recorded[case]] == []


def test_a_correction_takes_the_place_of_the_recorded_fingerprint(tmp_path, monkeypatch):
    (tmp_path / "models.txt").write_text("kept 01\nmended 02\n")
    (tmp_path / "corrections.txt").write_text("# Why.\nmodels/mended 03\n")
    monkeypatch.setattr(released, "FOLDER", tmp_path)
    released.assert_unchanged("models", {"kept": "01", "mended": "03"})
    with pytest.raises(AssertionError, match="models/mended 02"):
        released.assert_unchanged("models", {"kept": "01", "mended": "02"})
