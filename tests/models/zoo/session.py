"""The interface that samebit, ONNX Runtime and the float64 evaluator have in common."""

import os
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array]


class Session(Protocol):
    def run(self, output_names: None, inputs: Tensors, /) -> list[Any]:
        """Returns all of the model's outputs, in order."""


def ort_session(path: Path, threads: int = 1) -> Session:
    """Opens a model in ONNX Runtime, on its CPU provider with its default optimisations."""
    # ONNX Runtime must see this variable when it is first imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session: Session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return session
