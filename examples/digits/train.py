"""Trains the digit classifier and writes model.onnx and seven.npy beside this file.

Needs torch 2.8, onnx and scikit-learn. The training data is scikit-learn's copy of "Optical
Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository,
CC BY 4.0). PyTorch's bits vary by machine, so training again changes the demo's fingerprint.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

FOLDER = Path(__file__).parent
HELD_OUT = 300
EPOCHS = 40
BATCH = 64

SHADES = {".": 0.0, "+": 0.5, "#": 1.0}
SEVEN = (
    ".+#####.",
    "..+++##.",
    ".....#+.",
    "....+#..",
    "....#+..",
    "...+#...",
    "...#+...",
    "..+#....",
)


class Classifier(nn.Module):
    """Maps [batch, 1, 8, 8] images, with ink as 1 on a ground of 0, to digits and probabilities."""

    def __init__(self) -> None:
        super().__init__()
        self.logits = nn.Sequential(
            nn.Conv2d(1, 16, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(32 * 4 * 4, 10),
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.logits(image)
        return logits.argmax(dim=1), logits.softmax(dim=1)


def train(model: Classifier, images: Tensor, digits: Tensor) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    model.train()
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(images)), BATCH):
            logits = model.logits(images[batch])
            loss = nn.functional.cross_entropy(logits, digits[batch], label_smoothing=0.02)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
    model.eval()


def main() -> None:
    torch.manual_seed(0)
    data = load_digits()
    images = torch.tensor(data.images / 16, dtype=torch.float32).unsqueeze(1)
    digits = torch.tensor(data.target)

    model = Classifier()
    train(model, images[:-HELD_OUT], digits[:-HELD_OUT])
    predicted, _ = model(images[-HELD_OUT:])
    print(f"{(predicted == digits[-HELD_OUT:]).sum()} of {HELD_OUT} held-out digits are right")

    seven = np.array([[[[SHADES[pixel] for pixel in row] for row in SEVEN]]], dtype=np.float32)
    np.save(FOLDER / "seven.npy", seven)
    torch.onnx.export(
        model,
        (torch.from_numpy(seven),),
        FOLDER / "model.onnx",
        input_names=["image"],
        output_names=["digit", "probabilities"],
        dynamic_axes={name: {0: "batch"} for name in ("image", "digit", "probabilities")},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
