"""Photographs that ship in scikit-image, prepared for an ImageNet classifier."""

from importlib import resources

import numpy as np
from PIL import Image, ImageOps

from zoo.session import Tensors

SIZE = 224
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)

COFFEE = "coffee.png"
CAT = "chelsea.png"


def photograph_inputs(name: str) -> Tensors:
    """The photograph's central square as a normalised [1, 3, 224, 224] image."""
    with (resources.files("skimage") / "data" / name).open("rb") as file:
        square = ImageOps.fit(Image.open(file).convert("RGB"), (SIZE, SIZE))
    pixels = (np.asarray(square) / 255 - MEAN) / DEVIATION
    return {"image": np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis], np.float32)}
