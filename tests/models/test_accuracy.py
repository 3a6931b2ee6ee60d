"""Against a float64 evaluation, our RMS error is at most three times ORT's, or a few ULP."""

import numpy as np
import pytest

import samebit
from zoo import models
from zoo.session import ort_session

ORT_MULTIPLE = 3
FEW_ULP = 3
# Beyond this ORT and the float64 evaluation compute different things, and the bound means nothing.
LARGEST_CREDIBLE_ULP = 1000


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def error_in_ulp(actual, exact):
    """The RMS error, in float32 ULP at the RMS size of the exact values."""
    assert (actual.dtype, exact.dtype) == (np.float32, np.float64)
    assert actual.shape == exact.shape
    return rms(actual - exact) / np.spacing(np.float32(rms(exact)))


@pytest.mark.parametrize("name", models.FLOAT_NAMES)
def test_outputs_are_within_rounding_of_float64(name, report):
    model = models.load(name)
    exact = model.float64_outputs()
    engines = {
        "samebit": model.run(samebit.InferenceSession(model.path)),
        "ORT": model.run(ort_session(model.path)),
    }
    if isinstance(model, models.ExportedModel):
        engines["PyTorch"] = model.pytorch_outputs()

    for output in model.output_names:
        errors = {
            engine: error_in_ulp(outputs[output], exact[output])
            for engine, outputs in engines.items()
        }
        figures = ", ".join(f"{engine} {error:.2f}" for engine, error in errors.items())
        report(f"{name} {output}: RMS error in ULP: {figures}")
        assert errors["ORT"] < LARGEST_CREDIBLE_ULP, output
        assert errors["samebit"] <= max(ORT_MULTIPLE * errors["ORT"], FEW_ULP), output
