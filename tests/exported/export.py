"""Exports the test cases beside this file from PyTorch, with PyTorch's answers.

Needs torch 2.8 and onnx. `samebit test tests/exported` runs the cases.
"""

import json
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

FOLDER = Path(__file__).parent
TOLERANCES = {"rtol": 1e-5, "atol": 1e-6}


class Recurrent(nn.Module):
    """Two LSTM layers and a linear head on every step."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size=5, hidden_size=13, num_layers=2, batch_first=True)
        self.head = nn.Linear(13, 3)

    def forward(self, sequence: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps, (hidden, cell) = self.lstm(sequence)
        return self.head(steps), hidden, cell


def write_tensor(path: Path, name: str, tensor: Tensor) -> None:
    onnx.save_tensor(onnx.numpy_helper.from_array(tensor.detach().numpy(), name), path)


def write_case(
    name: str, model: nn.Module, samples: list[Tensor], axes: dict[str, dict[int, str]]
) -> None:
    """Writes one data set per sample. `axes` names the input, then the outputs."""
    input_name, *output_names = axes
    case = FOLDER / name
    case.mkdir(exist_ok=True)
    (case / "data.json").write_text(json.dumps(TOLERANCES) + "\n")
    torch.onnx.export(
        model.eval(),
        (samples[0],),
        case / "model.onnx",
        input_names=[input_name],
        output_names=output_names,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    for number, sample in enumerate(samples):
        data_set = case / f"test_data_set_{number}"
        data_set.mkdir(exist_ok=True)
        write_tensor(data_set / "input_0.pb", input_name, sample)
        result = model(sample)
        outputs = result if isinstance(result, tuple) else (result,)
        for index, (output_name, output) in enumerate(zip(output_names, outputs, strict=True)):
            write_tensor(data_set / f"output_{index}.pb", output_name, output)


def main() -> None:
    torch.manual_seed(0)
    write_case(
        "linear_relu",
        nn.Sequential(nn.Linear(1, 20), nn.ReLU(), nn.Linear(20, 20), nn.ReLU(), nn.Linear(20, 4)),
        [torch.tensor([[0.75]]), torch.linspace(-3, 3, 11).unsqueeze(1)],
        {"x": {0: "batch"}, "y": {0: "batch"}},
    )
    write_case(
        "lstm",
        Recurrent(),
        [torch.randn(1, 7, 5), torch.randn(3, 4, 5)],
        {
            "sequence": {0: "batch", 1: "steps"},
            "scores": {0: "batch", 1: "steps"},
            "hidden": {1: "batch"},
            "cell": {1: "batch"},
        },
    )


if __name__ == "__main__":
    main()
