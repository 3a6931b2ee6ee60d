"""The models, each with a real input and a float64 evaluation on that input."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo import cache, exports, images, speech, text
from zoo.float64 import Float64Session
from zoo.session import Session, Tensors

RESNET18 = cache.Repository("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf")
RESNET50 = cache.Repository("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef")


@dataclass(frozen=True)
class Model:
    """An ONNX file, the inputs of one run, and the names of its outputs in order."""

    path: Path
    inputs: Tensors
    output_names: tuple[str, ...]

    def run(self, session: Session) -> Tensors:
        """Runs a session of this model on the real input."""
        return dict(zip(self.output_names, session.run(None, self.inputs), strict=True))

    def float64_outputs(self) -> Tensors:
        """What `run` gives when every weight and every step is in float64."""
        return self.run(Float64Session(self.path))


class ExportedModel(Model):
    """A model whose expected outputs come from its PyTorch original."""

    def pytorch_outputs(self) -> Tensors:
        return _read(self.path.with_name("float32.npz"))

    def float64_outputs(self) -> Tensors:
        return _read(self.path.with_name("float64.npz"))


class StreamedModel(Model):
    """Silero VAD, whose real input is a whole recording. `inputs` holds one chunk of it."""

    def run(self, session: Session) -> Tensors:
        rate = int(self.inputs["sr"])
        return speech.stream(session, speech.recording(rate), rate)


def _read(path: Path) -> Tensors:
    with np.load(path) as archive:
        return dict(archive)


def _exported(name: str, inputs: Tensors, weights: cache.Repository | None = None) -> Model:
    folder = exports.export(name, inputs, weights)
    return ExportedModel(folder / "model.onnx", inputs, tuple(_read(folder / "float32.npz")))


def _minilm(file: str) -> Model:
    inputs = text.sentence_inputs([text.SENTENCE])
    return Model(text.MINILM.file(file), inputs, ("last_hidden_state",))


def _distilbert() -> Model:
    inputs = text.question_inputs(text.QUESTION, text.PASSAGE)
    return _exported("distilbert", inputs, text.DISTILBERT)


def _classifier(name: str, weights: cache.Repository | None = None) -> Model:
    return _exported(name, images.photograph_inputs(images.COFFEE), weights)


def _lstm() -> Model:
    sequence = np.random.default_rng(0).standard_normal((7, 1, 200), np.float32)
    return _exported("lstm", {"sequence": sequence})


def _silero(rate: int) -> Model:
    path = cache.wheel("silero-vad", "6.3") / "silero_vad/data/silero_vad.onnx"
    chunks = speech.chunks(speech.recording(rate), rate)
    inputs = speech.chunk_inputs(chunks[len(chunks) // 2], rate)
    return StreamedModel(path, inputs, ("probability", "state"))


_FLOAT: dict[str, Callable[[], Model]] = {
    "minilm": lambda: _minilm("onnx/model.onnx"),
    "distilbert": _distilbert,
    "resnet18": lambda: _classifier("resnet18", RESNET18),
    "resnet50": lambda: _classifier("resnet50", RESNET50),
    "mobilenetv2": lambda: _classifier("mobilenetv2"),
    "lstm": _lstm,
    "silero-16k": lambda: _silero(16000),
    "silero-8k": lambda: _silero(8000),
}
_ALL = _FLOAT | {"minilm-int8": lambda: _minilm("onnx/model_quantized.onnx")}

FLOAT_NAMES = tuple(_FLOAT)
NAMES = tuple(_ALL)


@functools.cache
def load(name: str) -> Model:
    """Returns one of NAMES, after fetching or exporting it if the cache lacks it."""
    return _ALL[name]()
