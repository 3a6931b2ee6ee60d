import unittest

import numpy as np
import onnx.backend.test
import pytest
from graphs import model_of
from onnx import helper

import samebit
import samebit.backend

DIFFERENCE = model_of("g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }")
A, B = np.float32([5, 7]), np.float32([1, 2])


@pytest.mark.parametrize("inputs", [[A, B], (A, B), {"b": B, "a": A}])
def test_inputs_bind_by_position_or_by_name(inputs):
    assert samebit.backend.run_model(DIFFERENCE, inputs)[0].tolist() == [4, 5]


def test_too_few_inputs_are_refused():
    with pytest.raises(samebit.InvalidArgument, match="1 inputs were given for the 2"):
        samebit.backend.prepare(DIFFERENCE, backend="reference").run(A)


def test_a_node_runs_at_the_opset_that_is_asked_for():
    node = helper.make_node("Softmax", ["x"], ["y"])
    x = np.zeros((1, 2, 2), np.float32)
    assert samebit.backend.run_node(node, [x])[0].flat[0] == 0.5
    assert samebit.backend.run_node(node, [x], opset_version=11)[0].flat[0] == 0.25


def test_unknown_operators_and_devices_are_not_compatible():
    assert samebit.backend.is_compatible(DIFFERENCE)
    assert not samebit.backend.is_compatible(DIFFERENCE, "CUDA")
    assert not samebit.backend.is_compatible(model_of("g () => (float y) { y = Frobnicate() }"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_runner_of_onnx_can_drive_it():
    runner = onnx.backend.test.BackendTest(samebit.backend, __name__)
    cases = runner.test_cases["OnnxBackendSimpleModelTest"]
    result = unittest.TestResult()
    names = [name for name in dir(cases) if name.endswith("_cpu") and "gradient" not in name]
    unittest.TestSuite(map(cases, names)).run(result)
    assert result.testsRun > 20
    assert (result.errors, result.failures, result.skipped) == ([], [], [])
