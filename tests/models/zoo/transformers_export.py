"""Exports GPT-2, Whisper or ViT with the TorchScript exporter, and records PyTorch's outputs.

Usage: transformers_export.py NAME FOLDER CHECKPOINT. Reads inputs.npz from the folder. Each graph
gets a folder with model.onnx, inputs.npz, float32.npz and float64.npz.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn

Axes = dict[int, str]
Tensors = dict[str, Tensor]


def causal_mask(past: int, length: int, dtype: torch.dtype) -> Tensor:
    """Stands in for the mask that transformers builds with vmap, which cannot be traced."""
    positions = torch.arange(past + length)
    is_ahead = positions > positions[past:, None]
    return (is_ahead.to(dtype) * torch.finfo(torch.float32).min)[None, None]


class Wrapper(nn.Module):
    """Gives a model of transformers plain tensors for arguments and results."""

    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model


class CachedGpt2(Wrapper):
    def forward(self, ids: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        result = self.model(
            ids,
            past_key_values=transformers.DynamicCache(zip(past[::2], past[1::2], strict=True)),
            attention_mask=causal_mask(past[0].shape[2], ids.shape[1], self.model.dtype),
        )
        layers = result.past_key_values.layers
        return result.logits, *(x for layer in layers for x in (layer.keys, layer.values))


class WhisperEncoder(Wrapper):
    def forward(self, features: Tensor) -> tuple[Tensor]:
        return (self.model.get_encoder()(features).last_hidden_state,)


class WhisperDecoder(Wrapper):
    def forward(self, ids: Tensor, states: Tensor) -> tuple[Tensor]:
        mask = causal_mask(0, ids.shape[1], self.model.dtype)
        result = self.model.get_decoder()(ids, mask, states, use_cache=False)
        return (self.model.proj_out(result.last_hidden_state),)


class Classifier(Wrapper):
    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (self.model(image).logits,)


def save(path: Path, tensors: Tensors) -> None:
    np.savez(path, **{name: x.numpy() for name, x in tensors.items()})


def export(
    module: Wrapper, inputs: Tensors, outputs: list[str], axes: dict[str, Axes], folder: Path
) -> Tensors:
    """Fills the folder, and returns the float32 outputs."""
    folder.mkdir(exist_ok=True)
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        folder / "model.onnx",
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    save(folder / "inputs.npz", inputs)
    for name, precision in (("float64", torch.float64), ("float32", torch.float32)):
        arguments = [x.to(precision) if x.is_floating_point() else x for x in inputs.values()]
        results = dict(zip(outputs, module.to(precision)(*arguments), strict=True))
        save(folder / f"{name}.npz", results)
    return results


def gpt2(inputs: Tensors, checkpoint: Path, folder: Path) -> None:
    """Traces the second half of the text, with the first half in the cache."""
    model = transformers.GPT2LMHeadModel.from_pretrained(checkpoint, attn_implementation="eager")
    first, second = inputs["input_ids"].chunk(2, dim=1)
    past = {
        f"past.{index}.{kind}": x
        for index, layer in enumerate(model(first).past_key_values.layers)
        for kind, x in (("key", layer.keys), ("value", layer.values))
    }
    present = [name.replace("past", "present") for name in past]
    axes = (
        {name: {0: "batch", 1: "sequence"} for name in ("input_ids", "logits")}
        | {name: {0: "batch", 2: "past"} for name in past}
        | {name: {0: "batch", 2: "total"} for name in present}
    )
    export(CachedGpt2(model), {"input_ids": second} | past, ["logits", *present], axes, folder)


def whisper(inputs: Tensors, checkpoint: Path, folder: Path) -> None:
    """Traces the encoder on the audio's spectrogram, and the decoder on the given tokens."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        checkpoint, attn_implementation="eager"
    )
    extractor = transformers.WhisperFeatureExtractor()
    features = extractor(inputs["audio"].numpy(), sampling_rate=16000, return_tensors="pt")
    spectrogram = {"features": features.input_features}
    states = export(WhisperEncoder(model), spectrogram, ["states"], {}, folder / "encoder")
    axes = {name: {1: "sequence"} for name in ("input_ids", "logits")}
    tokens = {"input_ids": inputs["input_ids"]}
    export(WhisperDecoder(model), tokens | states, ["logits"], axes, folder / "decoder")


def vit(inputs: Tensors, checkpoint: Path, folder: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained(checkpoint)
    axes = {name: {0: "batch"} for name in ("image", "logits")}
    export(Classifier(model), inputs, ["logits"], axes, folder)


def main(name: str, folder: Path, checkpoint: Path) -> None:
    warnings.filterwarnings("ignore", "You are using the legacy TorchScript-based ONNX export")
    warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)
    torch.set_grad_enabled(False)
    with np.load(folder / "inputs.npz") as archive:
        inputs = {key: torch.from_numpy(array) for key, array in archive.items()}
    {"distilgpt2": gpt2, "whisper-tiny": whisper, "vit": vit}[name](inputs, checkpoint, folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
