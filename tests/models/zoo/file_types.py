"""Magika, which tells a file's type from its first and last bytes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo import cache
from zoo.session import Array, Tensors


def path() -> Path:
    return cache.wheel("magika", "1.0.3") / "magika/models/standard_v3_3/model.onnx"


def _config() -> Any:
    return json.loads(path().with_name("config.min.json").read_bytes())


def inputs(contents: Sequence[bytes]) -> Tensors:
    """A row for each file: its start and its end, with padding between them."""
    config = _config()
    width = config["beg_size"] + config["end_size"]
    rows = np.full((len(contents), width), config["padding_token"], np.int32)
    for row, content in zip(rows, contents, strict=True):
        start, end = content.lstrip()[: config["beg_size"]], content.rstrip()[-config["end_size"] :]
        row[: len(start)] = list(start)
        row[width - len(end) :] = list(end)
    return {"bytes": rows}


def labels(probabilities: Array) -> list[str]:
    names = _config()["target_labels_space"]
    return [names[index] for index in probabilities.argmax(axis=1)]
