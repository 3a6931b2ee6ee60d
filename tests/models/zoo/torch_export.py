"""Exports one PyTorch model to ONNX and records its float32 and float64 outputs.

Reads inputs.npz from the given folder and writes beside it. Runs in the environment that
exports.py makes, and so imports nothing from the zoo.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor, nn

Axes = dict[int, str]


@dataclass(frozen=True)
class Recipe:
    """A module, with the dynamic axes of every input and of each named output."""

    module: nn.Module
    input_axes: Axes
    outputs: dict[str, Axes]


def distilbert(checkpoint: Path) -> Recipe:
    from transformers import AutoModelForQuestionAnswering

    module = AutoModelForQuestionAnswering.from_pretrained(
        checkpoint, attn_implementation="eager", torchscript=True
    )
    axes = {0: "batch", 1: "sequence"}
    return Recipe(module, axes, {"start_logits": axes, "end_logits": axes})


def classifier(module: nn.Module) -> Recipe:
    return Recipe(module, {0: "batch"}, {"logits": {0: "batch"}})


def resnet(name: str, checkpoint: Path) -> Recipe:
    return classifier(timm.create_model(name, checkpoint_path=checkpoint / "model.safetensors"))


def mobilenetv2(image: Tensor) -> Recipe:
    # Untrained BatchNorm statistics let the activations of 52 layers die away. A pass in training
    # mode with a momentum of 1 replaces them with the statistics of the image and its mirrors.
    module = timm.create_model("mobilenetv2_100", bn_momentum=1.0)
    module.train()(torch.cat([image, image.flip(2), image.flip(3), image.transpose(2, 3)]))
    return classifier(module)


class Recurrent(nn.Module):
    """A two-layer LSTM with its results in one flat tuple."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size=200, hidden_size=200, num_layers=2)

    def forward(self, sequence: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps, (hidden, cell) = self.lstm(sequence)
        return steps, hidden, cell


def lstm() -> Recipe:
    axes = {0: "steps", 1: "batch"}
    return Recipe(Recurrent(), axes, {"output": axes, "hidden": {1: "batch"}, "cell": {1: "batch"}})


def record(recipe: Recipe, inputs: dict[str, Tensor], precision: torch.dtype, path: Path) -> None:
    arguments = [x.to(precision) if x.is_floating_point() else x for x in inputs.values()]
    result = recipe.module.to(precision)(*arguments)
    outputs = result if isinstance(result, tuple) else (result,)
    np.savez(path, **{name: x.numpy() for name, x in zip(recipe.outputs, outputs, strict=True)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--checkpoint", type=Path, help="a folder with trained weights")
    options = parser.parse_args()
    with np.load(options.folder / "inputs.npz") as archive:
        inputs = {name: torch.from_numpy(array) for name, array in archive.items()}

    recipes: dict[str, Callable[[], Recipe]] = {
        "distilbert": lambda: distilbert(options.checkpoint),
        "resnet18": lambda: resnet("resnet18", options.checkpoint),
        "resnet50": lambda: resnet("resnet50", options.checkpoint),
        "mobilenetv2": lambda: mobilenetv2(inputs["image"]),
        "lstm": lstm,
    }
    warnings.filterwarnings("ignore", "You are using the legacy TorchScript-based ONNX export")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    recipe = recipes[options.name]()
    torch.onnx.export(
        recipe.module.eval(),
        tuple(inputs.values()),
        options.folder / "model.onnx",
        input_names=list(inputs),
        output_names=list(recipe.outputs),
        dynamic_axes=dict.fromkeys(inputs, recipe.input_axes) | recipe.outputs,
        opset_version=17,
        dynamo=False,
    )
    record(recipe, inputs, torch.float32, options.folder / "float32.npz")
    record(recipe, inputs, torch.float64, options.folder / "float64.npz")


if __name__ == "__main__":
    main()
