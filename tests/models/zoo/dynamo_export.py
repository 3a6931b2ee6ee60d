"""Exports a small network with PyTorch's dynamo exporter, and records PyTorch's outputs.

Usage: dynamo_export.py NAME FOLDER. Reads inputs.npz from the folder and writes beside it.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class Hybrid(nn.Module):
    """Convolutions, a transformer layer over their pixels, and a gated classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, 7, stride=4, padding=3, padding_mode="reflect"),
            nn.GroupNorm(4, 16),
            nn.SiLU(),
            nn.MaxPool2d(4),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.Hardswish(),
            nn.Upsample(scale_factor=2, mode="bilinear"),
        )
        self.layer = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
        self.head = nn.Sequential(nn.RMSNorm(32, 1e-6), nn.Linear(32, 200), nn.GLU())

    def forward(self, image: Tensor) -> Tensor:
        tokens = self.layer(self.stem(image).flatten(2).transpose(1, 2))
        return self.head(tokens.mean(dim=1))


def main(folder: Path) -> None:
    with np.load(folder / "inputs.npz") as archive:
        image = torch.from_numpy(archive["image"])
    torch.manual_seed(0)
    module = Hybrid().eval()
    # Exported at another batch size than is recorded, so that the tests need the dynamic axis.
    torch.onnx.export(
        module,
        (torch.cat([image, image]),),
        folder / "model.onnx",
        output_names=["logits"],
        dynamic_shapes={"image": {0: "batch"}},
        dynamo=True,
        verbose=False,
    )
    for name, precision in (("float32", torch.float32), ("float64", torch.float64)):
        logits = module.to(precision)(image.to(precision))
        np.savez(folder / f"{name}.npz", logits=logits.detach().numpy())


if __name__ == "__main__":
    main(Path(sys.argv[2]))
