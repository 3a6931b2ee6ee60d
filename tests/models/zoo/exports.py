"""Runs torch_export.py in an environment of its own, so that the tests never import PyTorch."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from zoo import cache
from zoo.session import Tensors

SCRIPT = Path(__file__).with_name("torch_export.py")

TORCH_VERSION = "2.8.0"
# The release that goes with it, which pip would otherwise find by trying every later one.
TORCHVISION_VERSION = "0.23.0"
LIBRARIES = ("onnx==1.20.0", "timm==1.0.27", "transformers==4.57.6")


def export(name: str, inputs: Tensors, weights: cache.Repository | None) -> Path:
    """Returns a folder with model.onnx, and PyTorch's outputs in float32.npz and float64.npz."""

    def fill(folder: Path) -> None:
        np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
        checkpoint = [f"--checkpoint={weights.checkpoint()}"] if weights else []
        # -I keeps the zoo's modules and the caller's PYTHONPATH away from PyTorch's imports.
        subprocess.run([python(), "-I", SCRIPT, name, folder, *checkpoint], check=True)

    recipe = [SCRIPT.read_bytes(), weights, *(array.tobytes() for array in inputs.values())]
    return cache.entry(f"{name}-{_digest(*recipe)}", fill)


def _digest(*parts: object) -> str:
    """Names a cache entry after all that went into it, so that a stale one is never used."""
    return hashlib.sha256(repr((TORCH_VERSION, LIBRARIES, parts)).encode()).hexdigest()[:12]


def python() -> Path:
    # An environment cannot be renamed into place, so a marker says that it is whole.
    prefix = cache.root() / f"pytorch-{_digest()}"
    marker = prefix / "complete"
    with cache.lock(prefix.name):
        if not marker.exists():
            print(f"Installing PyTorch {TORCH_VERSION} in {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            _install(prefix)
            marker.touch()
    return prefix / "bin" / "python"


def _install(prefix: Path) -> None:
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if conda:
        create = [conda, "create", "--quiet", "--yes", f"--prefix={prefix}"]
        channel = ["--override-channels", "--channel=conda-forge"]
        packages = ["python=3.12", f"pytorch-cpu=={TORCH_VERSION}", *LIBRARIES]
        subprocess.run([*create, *channel, *packages], check=True)
    else:
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        install = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--quiet"]
        packages = [f"torch=={TORCH_VERSION}", f"torchvision=={TORCHVISION_VERSION}", *LIBRARIES]
        subprocess.run([*install, *packages], check=True)
