"""Exports BERT's encoder with the TorchScript exporter.

Usage: bert_export.py NAME FOLDER CHECKPOINT. Reads inputs.npz from the folder, and writes
model.onnx beside it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers


def main(folder: Path, checkpoint: Path) -> None:
    warnings.filterwarnings("ignore", "You are using the legacy TorchScript-based ONNX export")
    warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)
    torch.set_grad_enabled(False)
    with np.load(folder / "inputs.npz") as archive:
        inputs = {key: torch.from_numpy(array) for key, array in archive.items()}
    model = transformers.BertModel.from_pretrained(
        checkpoint, attn_implementation="eager", torchscript=True, add_pooling_layer=False
    )
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        folder / "model.onnx",
        input_names=list(inputs),
        output_names=["last_hidden_state"],
        dynamic_axes={name: {0: "batch", 1: "sequence"} for name in (*inputs, "last_hidden_state")},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main(Path(sys.argv[2]), Path(sys.argv[3]))
