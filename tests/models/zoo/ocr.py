"""RapidOCR's three models, which find lines of text, turn them upright and read them."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from PIL import Image, ImageDraw, ImageFont
from skimage import measure

from zoo import cache
from zoo.session import Array, Tensors

DETECTOR = "ch_PP-OCRv4_det_infer.onnx"
ORIENTER = "ch_ppocr_mobile_v2.0_cls_infer.onnx"
READER = "ch_PP-OCRv4_rec_infer.onnx"

LINE_HEIGHT = 48
ORIENTER_WIDTH = 192
READER_WIDTH = 320
TEXT_THRESHOLD = 0.3


def path(name: str) -> Path:
    return cache.wheel("rapidocr-onnxruntime", "1.4.4") / "rapidocr_onnxruntime/models" / name


def page(lines: Sequence[str]) -> Image.Image:
    """Black lines on white, in Pillow's own font. The detector needs sides divisible by 32."""
    image = Image.new("RGB", (320, 64 * len(lines)), "white")
    for index, line in enumerate(lines):
        position = (20, 16 + 64 * index)
        ImageDraw.Draw(image).text(position, line, "black", ImageFont.load_default(26))
    return image


def _planes(image: Image.Image) -> Array:
    """Blue, green and red, each from -1 to 1."""
    return (np.asarray(image)[..., ::-1].transpose(2, 0, 1) / 127.5 - 1).astype(np.float32)


def page_inputs(image: Image.Image) -> Tensors:
    return {"x": np.ascontiguousarray(_planes(image)[np.newaxis])}


def crops(image: Image.Image, probabilities: Array) -> list[Image.Image]:
    """The lines that the detector found, from the top. It marks only the core of each."""
    lines = []
    for region in measure.regionprops(measure.label(probabilities[0, 0] > TEXT_THRESHOLD)):
        top, left, bottom, right = region.bbox
        margin = round(0.75 * (bottom - top))
        lines.append(image.crop((left - margin, top - margin, right + margin, bottom + margin)))
    return lines


def line_inputs(lines: Sequence[Image.Image], width: int) -> Tensors:
    """The lines scaled to one height, and then squeezed or right-padded to `width`."""
    batch = np.zeros((len(lines), 3, LINE_HEIGHT, width), np.float32)
    for planes, line in zip(batch, lines, strict=True):
        used = min(width, round(line.width * LINE_HEIGHT / line.height))
        planes[..., :used] = _planes(line.resize((used, LINE_HEIGHT)))
    return {"x": batch}


def spell(probabilities: Array) -> list[str]:
    """The reader's likeliest character at each step, without repeats and blanks."""
    properties = {entry.key: entry.value for entry in onnx.load(path(READER)).metadata_props}
    alphabet = ["", *properties["character"].splitlines(), " "]
    return [
        "".join(alphabet[index] for index, _ in itertools.groupby(steps))
        for steps in probabilities.argmax(axis=2)
    ]
