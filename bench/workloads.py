"""What the benchmark runs. To add a workload, add a line to WORKLOADS."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS / "models"))

from zoo import models, text  # noqa: E402
from zoo.session import Tensors, ort_session  # noqa: E402

__all__ = ["WORKLOADS", "Workload", "ort_session"]

# Longer than any workload's sequence, so that no token is padding.
LONG_TEXT = " ".join([text.PASSAGE] * 4)


@dataclass(frozen=True)
class Workload:
    path: Path
    inputs: Tensors


def from_zoo(name: str, inputs: Tensors | None = None) -> Workload:
    model = models.load(name)
    return Workload(model.path, inputs or model.inputs)


def minilm(name: str, tokens: int) -> Workload:
    return from_zoo(name, text.sentence_inputs([LONG_TEXT], tokens))


def distilbert(tokens: int) -> Workload:
    return from_zoo("distilbert", text.question_inputs(text.QUESTION, LONG_TEXT, tokens))


def linear_relu() -> Workload:
    return Workload(TESTS / "exported/linear_relu/model.onnx", {"x": np.ones((1, 1), np.float32)})


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "minilm-16": lambda: minilm("minilm", 16),
    "minilm-128": lambda: minilm("minilm", 128),
    "minilm-int8-16": lambda: minilm("minilm-int8", 16),
    "minilm-int8-128": lambda: minilm("minilm-int8", 128),
    "distilbert-128": lambda: distilbert(128),
    "resnet18": lambda: from_zoo("resnet18"),
    "resnet50": lambda: from_zoo("resnet50"),
    "mobilenetv2": lambda: from_zoo("mobilenetv2"),
    "lstm": lambda: from_zoo("lstm"),
    "silero": lambda: from_zoo("silero-16k"),
    "linear-relu": linear_relu,
}
