"""Models from transformers, PyTorch's dynamo exporter and tf2onnx, each with a real input."""

import functools
import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import tokenizers

from zoo import cache, frameworks, images, speech
from zoo.float64 import Float64Session
from zoo.session import Array, Session, Tensors

BERT = cache.Repository("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594")
DISTILGPT2 = cache.Repository("distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa")
WHISPER = cache.Repository("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af")
VIT = cache.Repository("google/vit-base-patch16-224", "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3")

STORY = (
    "The ferry leaves the harbour at dawn and reaches the island before the market opens. "
    "By noon the fishermen have sold their catch, and the boat turns back towards the coast."
)
# The voice's last word is "answer", which whisper-tiny mishears in PyTorch too.
TRANSCRIPT = " Every machine gives the same ends."
# <|startoftranscript|>, <|en|>, <|transcribe|> and <|notimestamps|>; and <|endoftext|>.
WHISPER_PROMPT = (50258, 50259, 50359, 50363)
WHISPER_END = 50257


@dataclass(frozen=True)
class Graph:
    """A folder with an ONNX file, the inputs of one run, and what its framework made of them."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "model.onnx"

    def inputs(self) -> Tensors:
        return self._read("inputs")

    def framework_outputs(self) -> Tensors:
        return self._read("float32")

    def float64_outputs(self) -> Tensors:
        return self._read("float64")

    def run(self, session: Session) -> Tensors:
        return dict(zip(self.framework_outputs(), session.run(None, self.inputs()), strict=True))

    def _read(self, name: str) -> Tensors:
        with np.load(self.folder / f"{name}.npz") as archive:
            return dict(archive)


class PromotedGraph(Graph):
    """A graph whose float64 outputs come from the ONNX file, not from its framework."""

    def float64_outputs(self) -> Tensors:
        return self.run(Float64Session(self.path))


@functools.cache
def _tokenizer(repository: cache.Repository) -> tokenizers.CompiledTokenizer:
    return tokenizers.Tokenizer.from_file(str(repository.file("tokenizer.json"))).compile()


def encode(repository: cache.Repository, text: str) -> list[int]:
    return list(_tokenizer(repository).encode(text, add_special_tokens=False, padding=None).ids)


def decode(repository: cache.Repository, ids: list[int]) -> str:
    return str(_tokenizer(repository).decode(ids))


def bert() -> Path:
    """BERT-base without a head. It has MiniLM's vocabulary and inputs."""
    ids = np.array([encode(BERT, STORY)], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    inputs["token_type_ids"] = np.zeros_like(ids)
    return frameworks.BERT.export("bert", inputs, BERT) / "model.onnx"


@functools.cache
def distilgpt2() -> Graph:
    inputs = {"input_ids": np.array([encode(DISTILGPT2, STORY)], np.int64)}
    return Graph(frameworks.TRANSFORMERS.export("distilgpt2", inputs, DISTILGPT2))


@functools.cache
def whisper(part: str) -> Graph:
    """The "encoder" or the "decoder"."""
    ids = np.array([[*WHISPER_PROMPT, *encode(WHISPER, TRANSCRIPT)]], np.int64)
    inputs = {"audio": speech.recording(16000), "input_ids": ids}
    return Graph(frameworks.TRANSFORMERS.export("whisper-tiny", inputs, WHISPER) / part)


def vit_inputs(photograph: str) -> Tensors:
    """A photograph with its values between -1 and 1, in place of ImageNet's normalisation."""
    image = images.photograph_inputs(photograph)["image"]
    mean, deviation = (np.reshape(x, (3, 1, 1)) for x in (images.MEAN, images.DEVIATION))
    return {"image": (2 * (image * deviation + mean) - 1).astype(np.float32)}


@functools.cache
def vit() -> Graph:
    return Graph(frameworks.TRANSFORMERS.export("vit", vit_inputs(images.COFFEE), VIT))


def quantized_vit() -> Path:
    """ViT after ONNX Runtime's dynamic quantization, with its default options."""
    source = vit()

    def fill(folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(source.path, folder / "model.onnx")

    name = f"{source.folder.name}-int8-{metadata.version('onnxruntime')}"
    return cache.entry(name, fill) / "model.onnx"


def dynamo() -> Graph:
    photographs = [images.photograph_inputs(name)["image"] for name in (images.COFFEE, images.CAT)]
    return Graph(frameworks.DYNAMO.export("dynamo", {"image": np.concatenate(photographs)}))


def _random_tokens(length: int) -> Array:
    return np.random.default_rng(0).integers(0, 100, (3, length), np.int32)


def keras_lstm() -> Graph:
    return Graph(frameworks.KERAS.export("keras-lstm", {"input_ids": _random_tokens(12)}))


def keras_bert() -> Graph:
    mask = (np.arange(16) < np.array([[16], [9], [4]])).astype(np.int32)
    inputs = {"input_ids": _random_tokens(16), "attention_mask": mask}
    return PromotedGraph(frameworks.KERAS.export("keras-bert", inputs))
