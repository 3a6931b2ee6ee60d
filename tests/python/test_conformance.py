"""The test data that ships with the onnx package: every case whose operators samebit has.

Which operators those are is asked of the engine, one name at a time. So no other failure, not even
an unsupported type or attribute, can take a case out of this suite.
"""

import functools
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import samebit

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
FEWEST_CASES = 1150
# These expect the numbers of NumPy's random generator, which ONNX does not specify.
RANDOM_CASES = [
    *(
        DATA / "node" / f"test_training_dropout{variant}"
        for variant in ("", "_mask", "_default", "_default_mask")
    ),
    *sorted(DATA.glob("node/test_bernoulli*")),
]


@functools.cache
def has_operator(domain, op_type):
    node = helper.make_node(op_type, [], ["y"], domain=domain)
    graph = helper.make_graph([node], "probe", [], [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid(name, 1) for name in {"", domain}]
    try:
        samebit.InferenceSession(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    except samebit.Error as error:
        return "unknown operator" not in str(error)
    return True


def operators_of(graph):
    for node in graph.node:
        yield node.domain, node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


CASES = [
    path.parent
    for path in sorted(DATA.glob("*/*/model.onnx"))
    if path.parent not in RANDOM_CASES
    and all(has_operator(*operator) for operator in operators_of(onnx.load(path).graph))
]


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


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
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
        assert_close(actual, expected, stated.get("rtol", 1e-3), stated.get("atol", 1e-7))
        assert samebit.fingerprint(fast.run(None, inputs)) == samebit.fingerprint(actual)


@pytest.mark.parametrize("case", RANDOM_CASES, ids=lambda case: case.name)
def test_a_random_case_has_the_right_shapes_and_the_same_bits_on_both_back_ends(case):
    inputs, expected = samebit.load_test_data(case)
    reference, fast = (
        samebit.InferenceSession(case / "model.onnx", backend=backend).run(None, inputs)
        for backend in ("reference", "cpu")
    )
    assert [(y.dtype, y.shape) for y in reference] == [
        (y.dtype, y.shape) for y in expected.values()
    ]
    assert samebit.fingerprint(fast) == samebit.fingerprint(reference)


def test_the_probe_tells_operators_apart():
    assert has_operator("", "Conv")
    assert not has_operator("", "Frobnicate")


def test_the_suite_has_not_shrunk():
    assert len(CASES) >= FEWEST_CASES
