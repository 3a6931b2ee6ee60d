"""The tuned back end gives the bits of the plain one, on every target and thread count."""

import functools

import pytest

import samebit
from bits import assert_same_bits
from zoo import models


@functools.cache
def reference_outputs(name):
    model = models.load(name)
    return model.run(samebit.InferenceSession(model.path, backend="reference"))


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("target", samebit.targets())
@pytest.mark.parametrize("name", models.NAMES)
def test_cpu_equals_reference(name, target, threads):
    model = models.load(name)
    session = samebit.InferenceSession(model.path, backend="cpu", target=target, threads=threads)
    actual = model.run(session)
    for output, expected in reference_outputs(name).items():
        assert_same_bits(actual[output], expected, output)
