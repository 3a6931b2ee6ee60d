"""The test cases of the onnx package, at ONNX's own tolerances."""

import json
import re

import conformance
import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import samebit


def read_values(data_set, role, declarations):
    """Reads with onnx, so that samebit's own reader has no part in the expected values."""
    readers = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }
    values = {}
    for index, declared in enumerate(declarations):
        message, convert = readers[declared.type.WhichOneof("value")]
        content = (data_set / f"{role}_{index}.pb").read_bytes()
        values[declared.name] = convert(message.FromString(content))
    return values


def without_stored_noise(case, expected):
    """Two cases store rounding noise for an exact 0: see docs/operators/signal.md."""
    if case.name not in ("test_dft_inverse", "test_dft_inverse_opset19"):
        return expected
    corrected = expected[0].copy()
    corrected[:, 5, :, 1] = 0
    assert 1e-7 < np.abs(corrected - expected[0]).max() < 2e-7
    return [corrected]


def defined_part(case, inputs, outputs):
    """ONNX does not define the cast of a float to an integer type that cannot hold it."""
    if not re.match(r"test_cast(like)?_FLOAT(16)?_to_U?INT[24]", case.name):
        return outputs
    [y] = outputs
    bounds = ml_dtypes.iinfo(y.dtype)
    fits = (bounds.min <= inputs["input"]) & (inputs["input"] <= bounds.max)
    assert fits.sum() >= 4
    return [y[fits]]


def assert_close(actual, expected, rtol, atol):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_close(actual_item, expected_item, rtol, atol)
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if "float" not in expected.dtype.name:
            np.testing.assert_array_equal(actual, expected)
            return
        if expected.dtype.name == "bfloat16":
            rtol = max(rtol, 2**-6)  # Two units in the last place, as in ONNX's own runner.
        np.testing.assert_allclose(
            actual.astype(np.float64), expected.astype(np.float64), rtol, atol
        )


@pytest.mark.parametrize("case", conformance.EXPECTED_TO_PASS, ids=conformance.label)
def test_both_back_ends_give_the_expected_outputs_with_the_same_bits(case):
    graph = onnx.load(case / "model.onnx").graph
    initialized = {tensor.name for tensor in graph.initializer}
    required = [value for value in graph.input if value.name not in initialized]
    stated = json.loads((case / "data.json").read_text()) if (case / "data.json").exists() else {}
    reference = samebit.InferenceSession(case / "model.onnx", backend="reference")
    fast = samebit.InferenceSession(case / "model.onnx", backend="cpu")

    data_sets = sorted(case.glob("test_data_set_*"))
    assert data_sets
    for data_set in data_sets:
        inputs = read_values(data_set, "input", required)
        expected = list(read_values(data_set, "output", graph.output).values())
        expected = without_stored_noise(case, expected)
        actual = reference.run(None, inputs)
        compared = defined_part(case, inputs, actual), defined_part(case, inputs, expected)
        assert_close(*compared, stated.get("rtol", 1e-3), stated.get("atol", 1e-7))
        assert samebit.fingerprint(fast.run(None, inputs)) == samebit.fingerprint(actual)


@pytest.mark.parametrize("case", conformance.RANDOM, ids=conformance.label)
def test_random_cases_have_the_expected_types_and_shapes_and_the_same_bits(case):
    inputs, expected = samebit.load_test_data(case)
    reference, fast = (
        samebit.InferenceSession(case / "model.onnx", backend=backend).run(list(expected), inputs)
        for backend in ("reference", "cpu")
    )
    assert [(y.dtype, y.shape) for y in reference] == [
        (y.dtype, y.shape) for y in expected.values()
    ]
    assert samebit.fingerprint(fast) == samebit.fingerprint(reference)


@pytest.mark.parametrize("case", conformance.UNATTAINABLE, ids=conformance.label)
def test_cases_that_the_evaluator_of_onnx_fails_give_what_it_gives(case):
    inputs, stored = samebit.load_test_data(case)
    [evaluated] = ReferenceEvaluator(onnx.load(case / "model.onnx")).run(None, inputs)
    assert not np.allclose(evaluated, stored["y"], rtol=1e-3, atol=0)
    for backend in ("reference", "cpu"):
        session = samebit.InferenceSession(case / "model.onnx", backend=backend)
        np.testing.assert_array_equal(session.run(None, inputs)[0], evaluated, strict=True)


def outputs_of_both_back_ends(case, inputs):
    reference, fast = (
        samebit.InferenceSession(case / "model.onnx", backend=backend).run(None, inputs)
        for backend in ("reference", "cpu")
    )
    assert samebit.fingerprint(fast) == samebit.fingerprint(reference)
    return reference


@pytest.mark.parametrize("case", conformance.DISPUTED, ids=conformance.label)
def test_cases_that_onnx_runtime_fails_too_give_what_it_gives(case):
    inputs, stored = samebit.load_test_data(case)
    theirs = onnxruntime.InferenceSession(case / "model.onnx").run(None, inputs)
    assert not np.allclose(theirs[0], next(iter(stored.values())), rtol=1e-3, atol=0)
    assert_close(outputs_of_both_back_ends(case, inputs), theirs, 1e-3, 1e-7)


def test_spelled_out_float16_attention_is_nearer_to_float64_than_the_stored_values():
    [case] = conformance.COARSE
    inputs, stored = samebit.load_test_data(case)
    queries, keys, values = (inputs[name].astype(np.float64) for name in "QKV")
    weights = np.tril(np.exp(queries @ keys.swapaxes(-1, -2) / np.sqrt(keys.shape[-1])))
    exact = weights / weights.sum(-1, keepdims=True) @ values
    [ours] = outputs_of_both_back_ends(case, inputs)
    assert np.abs(ours - exact).max() < np.abs(stored["Y"] - exact).max()


@pytest.mark.parametrize("case", conformance.REFUSED, ids=conformance.label)
def test_image_codecs_and_training_are_refused_at_load(case):
    with pytest.raises(samebit.Unsupported):
        samebit.InferenceSession(case / "model.onnx")


def test_no_other_case_is_left_out():
    groups = conformance.IMAGE_CODECS, conformance.TRAINING, conformance.RANDOM
    assert [len(group) for group in groups] == [9, 9, 10]
    assert len(conformance.UNATTAINABLE) == 12
    assert len(conformance.DISPUTED) == 19
    assert len(conformance.EXPECTED_TO_PASS) == 2308
