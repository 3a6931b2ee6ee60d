"""A loaded model, behind the interface of ONNX Runtime's InferenceSession."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from samebit import _native
from samebit._errors import InvalidArgument
from samebit._options import RunOptions, SessionOptions
from samebit._providers import CPU_PROVIDER, Provider, ProviderOptions, check_providers

_DATA_FOLDER_KEY = "session.model_external_initializers_file_folder_path"


@dataclass(frozen=True)
class NodeArg:
    """A declared input or output."""

    name: str
    type: str
    """In ONNX's notation, such as "tensor(float)" or "seq(tensor(int64))"."""
    shape: list[int | str | None]
    """Sizes, symbolic names, and None where the model says neither."""


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _warn_of_unwritten_files(options: SessionOptions) -> None:
    if options.enable_profiling:
        warnings.warn("no profile is written: use `samebit bench --profile`", stacklevel=3)
    if options.optimized_model_filepath:
        warnings.warn("no optimised model is written: samebit needs none", stacklevel=3)


class InferenceSession:
    """Runs one ONNX model. Any number of threads may call `run` at once.

    `path_or_bytes` is the model's file, which must not change while the session lives, or its
    contents. The keywords are samebit's own, and none of them changes a bit of any output:
    `backend` is one of `backends()`, `target` one of `targets()`, and `threads` overrides
    `sess_options.intra_op_num_threads`.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        *,
        backend: str = "cpu",
        threads: int | None = None,
        target: str | None = None,
    ) -> None:
        self._sess_options = SessionOptions() if sess_options is None else sess_options
        _warn_of_unwritten_files(self._sess_options)
        check_providers(providers, provider_options)
        self._providers = [CPU_PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {CPU_PROVIDER: {}}
        self._model_path: str | None = None

        options = _native.EngineOptions(
            backend=backend,
            target=target or "",
            threads=self._sess_options.intra_op_num_threads if threads is None else threads,
            seed=self._sess_options.seed,
        )
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model_path = os.fspath(path_or_bytes)
            self._engine = _native.Session.from_file(self._model_path, options)
        elif isinstance(path_or_bytes, bytes | bytearray | memoryview):
            data_folder = self._sess_options._entries.get(_DATA_FOLDER_KEY, "")
            self._engine = _native.Session.from_bytes(bytes(path_or_bytes), options, data_folder)
        else:
            raise InvalidArgument(
                f"a model is a path or bytes, not a {type(path_or_bytes).__name__}; "
                "for an onnx.ModelProto, pass model.SerializeToString()"
            )
        self._inputs = [NodeArg(*fields) for fields in self._engine.inputs()]
        self._outputs = [NodeArg(*fields) for fields in self._engine.outputs()]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named values, or all of the model's outputs if none is named.

        A name may be that of any tensor in the main graph; asking for one never changes another.
        An array must have its input's element type, and a nested list is converted to it. A tensor
        comes back as an array, a sequence as a list, a map as a dict and an empty optional as None.
        """
        return self._engine.run(output_names, input_feed, run_options)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that every run must give."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default value in the model."""
        return [NodeArg(*fields) for fields in self._engine.optional_inputs()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._engine.metadata())

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
    ) -> None:
        """Warns of providers that are not available. The model stays on the CPU."""
        check_providers(providers, provider_options)

    @property
    def backend(self) -> str:
        return self._engine.options().backend

    @property
    def target(self) -> str:
        """The CPU target in use."""
        return self._engine.options().target

    @property
    def threads(self) -> int:
        """The number of threads that one run may use."""
        return self._engine.options().threads
