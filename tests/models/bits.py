"""Comparison of tensors by their bits, which tells -0 from +0 and finds a NaN equal to itself."""

import numpy as np

from zoo.session import Array


def assert_same_bits(actual: Array, expected: Array, what: str) -> None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        raise AssertionError(
            f"{what} is {actual.dtype}{list(actual.shape)}, "
            f"expected {expected.dtype}{list(expected.shape)}"
        )
    unsigned = f"u{expected.itemsize}"
    differing = np.argwhere(actual.view(unsigned) != expected.view(unsigned))
    if len(differing):
        first = tuple(differing[0].tolist())
        raise AssertionError(
            f"{what} differs in {len(differing)} of {expected.size} elements, "
            f"first at {list(first)}: {actual[first]!r}, expected {expected[first]!r}"
        )
