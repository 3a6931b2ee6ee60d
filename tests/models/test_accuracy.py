"""Against a float64 evaluation, our RMS error is at most three times ORT's, or a few ULP."""

import pytest

import samebit
from rounding import assert_within_rounding, error_in_ulp
from zoo import models
from zoo.session import ort_session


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
        assert_within_rounding(errors, output)
