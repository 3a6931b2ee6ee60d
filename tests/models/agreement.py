"""How near one engine's outputs are to another's, and a session that runs both back ends."""

from pathlib import Path
from typing import Any

import numpy as np

import samebit
from bits import assert_same_bits
from zoo.session import Array, Tensors


def relative_error(actual: Array, expected: Array) -> float:
    """The RMS difference, over the RMS size of the expected values."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    exact = expected.astype(np.float64)
    return float(np.linalg.norm(actual - exact) / np.linalg.norm(exact))


class BothBackEnds:
    """Gives the outputs of `cpu`, after checking that `reference` gives the same bits."""

    def __init__(self, model: Path | bytes) -> None:
        self._cpu = samebit.InferenceSession(model, backend="cpu", threads=2)
        self._reference = samebit.InferenceSession(model, backend="reference")

    def run(self, output_names: None, inputs: Tensors, /) -> list[Any]:
        outputs = self._cpu.run(output_names, inputs)
        expected = self._reference.run(output_names, inputs)
        for index, (ours, plain) in enumerate(zip(outputs, expected, strict=True)):
            if isinstance(plain, np.ndarray) and plain.dtype != object:
                assert_same_bits(ours, plain, f"output {index}")
            else:
                assert list(ours) == list(plain), f"output {index}"
        return outputs
