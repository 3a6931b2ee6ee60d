"""All that it takes to load a session again, in another process or on another machine."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from samebit import _native
from samebit._errors import InvalidArgument, IoFailed
from samebit._options import SessionOptions
from samebit._supplies import Supplies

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
    keeps_memory: bool = True
    quantizes_activations: bool = True
    custom_libraries: tuple[str, ...] = ()

    @staticmethod
    def of(
        options: SessionOptions, backend: str | None, threads: int | None, target: str | None
    ) -> "Settings":
        """The keywords come before the entries."""
        given = _native.EngineOptions()
        # Programs pass -1 for the default too.
        given.threads = max(options.intra_op_num_threads, 0)
        given.seed = options.seed
        given.copy_files = bool(options.copy_files)
        given.keeps_memory = bool(options.enable_cpu_mem_arena)
        engine = _native.with_entries(given, options._entries)
        return Settings(
            backend=engine.backend if backend is None else backend,
            threads=engine.threads if threads is None else threads,
            target=target or engine.target,
            seed=engine.seed,
            copy_files=engine.copy_files,
            profile_prefix=options.profile_file_prefix if options.enable_profiling else None,
            sizes=dict(options._sizes),
            keeps_memory=engine.keeps_memory,
            quantizes_activations=engine.quantizes_activations,
            custom_libraries=options._custom_libraries,
        )

    def for_engine(self) -> _native.EngineOptions:
        options = _native.EngineOptions()
        for name in self.__dataclass_fields__.keys() - {
            "profile_prefix",
            "sizes",
            "custom_libraries",
        }:
            setattr(options, name, getattr(self, name))
        if self.custom_libraries:
            options.load_custom_operators(self.custom_libraries)
        return options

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


def _digest_of(folder: str, files: Sequence[tuple[str, int, int, int]]) -> str:
    """Of a session's external data, which must be as the session read it."""
    digest = hashlib.sha256()
    for location, *stamp in files:
        path = Path(folder, location)
        try:
            with path.open("rb") as file:
                while piece := file.read(1 << 20):
                    digest.update(piece)
                status = os.fstat(file.fileno())
        except OSError as error:
            raise _changed(str(path)) from error
        if [status.st_ino, status.st_size, status.st_mtime_ns] != stamp:
            raise _changed(str(path))
    return digest.hexdigest()


def _changed(path: str) -> IoFailed:
    return IoFailed(f"{path!r} has changed or gone since the session loaded it")


@dataclass(frozen=True)
class Source:
    """A model's file or its bytes."""

    given_path: str | None = None
    contents: bytes = b""
    folder: str = ""
    """Absolute: that of the file, and of any external data."""
    identity: tuple[int, ...] | None = None
    data_digest: str | None = None
    """What the external data must be, if that is settled."""
    supplies: Supplies = Supplies()  # noqa: RUF009 (it is frozen)

    @staticmethod
    def of(model: object, options: SessionOptions) -> "Source":
        if isinstance(model, str | os.PathLike):
            path = os.fsdecode(model)
            folder = str(Path(path).absolute().parent)
            return Source(path, b"", folder, _identify(path), supplies=options._supplies)
        if isinstance(model, bytes | bytearray | memoryview):
            folder = options._entries.get(_DATA_FOLDER_KEY, "")
            folder = folder and str(Path(folder).absolute())
            return Source(contents=bytes(model), folder=folder, supplies=options._supplies)
        raise InvalidArgument(
            f"a model is a path or bytes, not a {type(model).__name__}; "
            "for an onnx.ModelProto, pass model.SerializeToString()"
        )

    def load(self, settings: Settings) -> _native.Session:
        options = settings.for_engine(), settings.profile_prefix, self.supplies.for_engine()
        if self.given_path is None:
            session = _native.Session(self.contents, *options, self.folder)
        else:
            session = _native.Session(self.given_path, *options)
        if self.data_digest is not None:
            files = session.data_files()
            if _digest_of(self.folder, files) != self.data_digest:
                names = ", ".join(repr(str(Path(self.folder, file[0]))) for file in files)
                raise IoFailed(
                    f"the external data in {names} is not what the session was made with"
                )
        return session

    def read(self) -> bytes:
        if self.given_path is None:
            return self.contents
        path = Path(self.folder, Path(self.given_path).name)
        try:
            contents = path.read_bytes() if _identify(str(path)) == self.identity else None
        except OSError as error:
            raise _changed(self.given_path) from error
        if contents is None or _identify(str(path)) != self.identity:
            raise _changed(self.given_path)
        return contents

    def save(self, path: str) -> None:
        if self.identity is None or _identify(path) != self.identity:
            _native.save_model(self.read(), path, self.supplies.for_engine())

    def pinned(self, session: _native.Session) -> "Source":
        """One that gives the model and the weights of that session anywhere, or else an error."""
        digest = self.data_digest or _digest_of(self.folder, session.data_files())
        return Source(None, self.read(), self.folder, data_digest=digest, supplies=self.supplies)
