"""All that it takes to load a session again, in another process or on another machine."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from samebit import _native
from samebit._errors import InvalidArgument, IoFailed
from samebit._options import SessionOptions

_DATA_FOLDER_KEY = "session.model_external_initializers_file_folder_path"


@dataclass(frozen=True)
class Settings:
    """As the caller asked: the default target and thread count are each machine's own."""

    backend: str
    threads: int
    target: str
    seed: int
    copy_files: bool
    profile_prefix: str | None
    sizes: dict[str, int]
    device_id: int = 0
    gpu_mem_limit: int = 0

    @staticmethod
    def of(
        options: SessionOptions, backend: str, threads: int | None, target: str | None
    ) -> "Settings":
        return Settings(
            backend,
            # Programs pass -1 for the default too.
            max(options.intra_op_num_threads, 0) if threads is None else threads,
            target or "",
            options.seed,
            options.copy_files,
            options.profile_file_prefix if options.enable_profiling else None,
            dict(options._sizes),
        )

    def on_gpu(self, gpu: dict[str, int]) -> "Settings":
        return replace(
            self, backend="cuda", device_id=gpu["device_id"], gpu_mem_limit=gpu["gpu_mem_limit"]
        )


def _identify(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Source:
    """A model's file or its bytes."""

    given_path: str | None = None
    contents: bytes = b""
    folder: str = ""
    """Absolute: that of the file, and of any external data."""
    identity: tuple[int, ...] | None = None

    @staticmethod
    def of(model: object, options: SessionOptions) -> "Source":
        if isinstance(model, str | os.PathLike):
            path = os.fsdecode(model)
            return Source(path, folder=str(Path(path).absolute().parent), identity=_identify(path))
        if isinstance(model, bytes | bytearray | memoryview):
            folder = options._entries.get(_DATA_FOLDER_KEY, "")
            return Source(contents=bytes(model), folder=folder and str(Path(folder).absolute()))
        raise InvalidArgument(
            f"a model is a path or bytes, not a {type(model).__name__}; "
            "for an onnx.ModelProto, pass model.SerializeToString()"
        )

    def load(self, settings: Settings) -> _native.Session:
        options = _native.EngineOptions(
            settings.backend,
            settings.target,
            settings.threads,
            settings.seed,
            settings.copy_files,
            settings.device_id,
            settings.gpu_mem_limit,
        )
        if self.given_path is None:
            return _native.Session(self.contents, options, settings.profile_prefix, self.folder)
        path = self.given_path
        if _identify(path) != self.identity:  # The working folder may have changed.
            path = str(Path(self.folder, Path(path).name))
        return _native.Session(path, options, settings.profile_prefix)

    def read(self) -> bytes:
        if self.given_path is None:
            return self.contents
        path = Path(self.folder, Path(self.given_path).name)
        if _identify(str(path)) != self.identity:
            raise IoFailed(f"{self.given_path!r} has changed or gone since the session loaded it")
        return path.read_bytes()

    def save(self, path: str) -> None:
        if self.identity is None or _identify(path) != self.identity:
            _native.save_model(self.read(), path)

    def portable(self) -> "Source":
        return Source(contents=self.read(), folder=self.folder)
