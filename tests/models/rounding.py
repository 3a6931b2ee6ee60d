"""Within rounding: against float64, our RMS error is at most three times ORT's, or a few ULP."""

import numpy as np

from zoo.session import Array

ORT_MULTIPLE = 3
FEW_ULP = 3
# Beyond this an engine and the float64 evaluation compute different things.
LARGEST_CREDIBLE_ULP = 1000


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def error_in_ulp(actual: Array, exact: Array) -> float:
    """The RMS error, in float32 ULP at the RMS size of the exact values."""
    assert (actual.dtype, exact.dtype) == (np.float32, np.float64)
    assert actual.shape == exact.shape
    return rms(actual - exact) / float(np.spacing(np.float32(rms(exact))))


def assert_within_rounding(errors: dict[str, float], what: str) -> None:
    """Takes the errors in ULP of "samebit", "ORT" and any other engine."""
    assert max(errors.values()) < LARGEST_CREDIBLE_ULP, f"{what}: {errors}"
    assert errors["samebit"] <= max(ORT_MULTIPLE * errors["ORT"], FEW_ULP), f"{what}: {errors}"
