"""ONNX's test-case folders, from Python and from the command line."""

import demo
import numpy as np
import onnx
import pytest
from graphs import model_of

import samebit

A, B = np.array([5, 7], np.int32), np.array([1, 2], np.int32)


def write_case(folder, inputs):
    """A subtraction, and one data set whose input files hold the given (name, array) pairs."""
    graph = "g (int32[2] a, int32[2] b) => (int32[2] y) { y = Sub(a, b) }"
    onnx.save(model_of(graph), folder / "model.onnx")
    data_set = folder / "test_data_set_0"
    data_set.mkdir()
    for index, (name, array) in enumerate(inputs):
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), data_set / f"input_{index}.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(A - B, "y"), data_set / "output_0.pb")
    return data_set


def as_lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


def test_files_bind_by_the_name_inside_them_and_say_so(tmp_path):
    data_set = write_case(tmp_path, [("b", B), ("a", A)])
    with pytest.warns(UserWarning, match=r"input_\d\.pb") as caught:
        inputs, outputs = samebit.load_test_data(data_set)
    assert {warning.filename for warning in caught} == {__file__}
    assert as_lists(inputs) == {"a": [5, 7], "b": [1, 2]}
    assert as_lists(outputs) == {"y": [4, 5]}


@pytest.mark.filterwarnings("error")
def test_files_in_their_places_bind_silently(tmp_path):
    write_case(tmp_path, [("a", A), ("b", B)])
    assert as_lists(samebit.load_test_data(tmp_path).inputs) == {"a": [5, 7], "b": [1, 2]}


@pytest.mark.filterwarnings("ignore:.*input_")
def test_files_without_a_name_bind_by_position(tmp_path):
    write_case(tmp_path, [("", B), ("", A)])
    assert as_lists(samebit.load_test_data(tmp_path).inputs) == {"a": [1, 2], "b": [5, 7]}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(samebit.FileNotFound, match="absent"):
        samebit.load_test_data(tmp_path / "absent")


def test_the_executable_passes_the_cases_exported_from_pytorch(samebit_executable):
    report = demo.output_of(samebit_executable, "test", "tests/exported")
    assert "linear_relu" in report
    assert "lstm" in report
