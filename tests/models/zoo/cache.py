"""The cache of models, $SAMEBIT_CACHE or ~/.cache/samebit, and the downloads that fill it."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download


def root() -> Path:
    folder = Path(os.environ.get("SAMEBIT_CACHE") or "~/.cache/samebit").expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def lock(name: str) -> FileLock:
    """Keeps other processes from making the entry `name` at the same time."""
    return FileLock(root() / f".{name}.lock")


def entry(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns the folder `name`, which `fill` makes if it is missing, whole or not at all."""
    folder = root() / name
    with lock(name):
        if not folder.exists():
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=root()) as scratch:
                partial = Path(scratch) / name
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


@dataclass(frozen=True)
class Repository:
    """One commit of a model repository on huggingface.co."""

    name: str
    commit: str

    def file(self, path: str) -> Path:
        return Path(
            hf_hub_download(self.name, path, revision=self.commit, cache_dir=root() / "hub")
        )

    def checkpoint(self) -> Path:
        """Returns a folder with the model's configuration and weights."""
        self.file("config.json")
        return self.file("model.safetensors").parent


def wheel(package: str, version: str) -> Path:
    """Returns a folder with the files of a wheel, without installing it or its dependencies."""

    def unpack(folder: Path) -> None:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run(
            [*download, "--only-binary=:all:", f"--dest={folder}", f"{package}=={version}"],
            check=True,
        )
        (path,) = folder.glob("*.whl")
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        path.unlink()

    return entry(f"{package}-{version}", unpack)
