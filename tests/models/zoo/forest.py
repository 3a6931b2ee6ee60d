"""A random forest with scikit-learn's default settings, which tells handwritten digits apart."""

from importlib import metadata
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier

from zoo import cache, frameworks
from zoo.session import Tensors

HELD_OUT_ROWS = 256


def path() -> Path:
    """Returns the model's file, after training it if the cache lacks it."""

    def fill(folder: Path) -> None:
        from skl2onnx import to_onnx

        rows, digits = (x[HELD_OUT_ROWS:] for x in datasets.load_digits(return_X_y=True))
        forest = RandomForestClassifier(random_state=0).fit(rows, digits)
        # With ZipMap, a run would spend most of its time on making Python dictionaries.
        model = to_onnx(forest, rows[:1].astype(np.float32), options={"zipmap": False})
        (folder / "model.onnx").write_bytes(model.SerializeToString())

    versions = [metadata.version(package) for package in ("scikit-learn", "skl2onnx")]
    recipe = frameworks.digest(Path(__file__).read_bytes(), versions)
    return cache.entry(f"forest-{recipe}", fill) / "model.onnx"


def inputs() -> Tensors:
    """The rows that training did not see."""
    return {"X": datasets.load_digits().data[:HELD_OUT_ROWS].astype(np.float32)}
