"""A workload: a model's file and the calls that an application would make of it."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array]
Run = Callable[[Tensors], Sequence[Any]]
"""One call of a loaded model, which gives all of its outputs in order."""


@dataclass(frozen=True)
class Workload:
    path: Path
    calls: Sequence[Tensors]
    carried: Mapping[str, int] = field(default_factory=dict)
    """The inputs that only the first call holds. Each later call takes them from the outputs of the
    one before, at these positions."""
    has_fixed_shapes: bool = True
    """Whether every call has the shapes of the first, so that an engine may compile for those."""

    def play(self, run: Run) -> Sequence[Any]:
        """Makes all the calls, and returns the outputs of the last."""
        outputs = run(self.calls[0])
        for call in self.calls[1:]:
            outputs = run(call | {name: outputs[index] for name, index in self.carried.items()})
        return outputs

    def save(self, stem: Path) -> None:
        """Writes the model and its first call as STEM.onnx and STEM.npz, for `samebit bench`."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.path, f"{stem}.onnx")
        np.savez(f"{stem}.npz", allow_pickle=False, **self.calls[0])
