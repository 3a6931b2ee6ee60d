"""A loaded model, behind the interface of ONNX Runtime's InferenceSession."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from samebit._io_binding import IOBinding
from samebit._options import RunOptions, SessionOptions
from samebit._providers import CPU_PROVIDER, CUDA_PROVIDER, Provider, ProviderOptions, choose_gpu
from samebit._source import Settings, Source
from samebit._values import OrtValue, OrtValueVector

_ORT_KEYWORDS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}


@dataclass(frozen=True)
class NodeArg:
    """A declared input or output."""

    name: str
    type: str
    """In ONNX's notation, such as "tensor(float)" or "seq(tensor(int64))"."""
    _dimensions: tuple[int | str | None, ...]

    @property
    def shape(self) -> list[int | str | None]:
        """A new list of sizes, symbolic names, and None where the model says neither."""
        return list(self._dimensions)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Runs one ONNX model. Any number of threads may call `run` at once.

    `path_or_bytes` is the model's file or its contents. The keywords are samebit's own, and none
    of them changes a bit of any output: `backend` is one of `backends()`, "cpu" by default,
    `target` one of `targets()`, and `threads` overrides `sess_options.intra_op_num_threads`.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        *,
        backend: str | None = None,
        threads: int | None = None,
        target: str | None = None,
        **ignored: object,
    ) -> None:
        for keyword in sorted(ignored.keys() - _ORT_KEYWORDS):
            warnings.warn(f"InferenceSession has no keyword {keyword!r}", stacklevel=2)
        gpu = choose_gpu(providers, provider_options)
        self._sess_options = SessionOptions() if sess_options is None else sess_options
        self._source = Source.of(path_or_bytes, self._sess_options)
        self._model_path = self._source.given_path
        self._model_bytes = None if self._model_path else self._source.contents
        settings = Settings.of(self._sess_options, backend, threads, target)
        self._start(settings if gpu is None else settings.on_gpu(gpu), ignored)

    def _start(self, settings: Settings, keywords: dict[str, object]) -> None:
        self._load(self._source, settings)
        if self._sess_options.optimized_model_filepath:
            self._source.save(self._sess_options.optimized_model_filepath)

    def _load(self, source: Source, settings: Settings) -> None:
        self._engine = source.load(settings)
        self._settings = settings
        self._provider_options: dict[str, dict[str, str]] = {CPU_PROVIDER: {}}
        if settings.backend == "cuda":
            gpu = {
                "device_id": str(settings.device_id),
                "gpu_mem_limit": str(settings.gpu_mem_limit),
            }
            self._provider_options = {CUDA_PROVIDER: gpu, CPU_PROVIDER: {}}
        self._providers = list(self._provider_options)
        self._inputs = self._describe(self._engine.inputs())
        self._outputs: list[NodeArg] | None = None
        """Described when first asked for, since that may infer their shapes."""

    def _describe(self, declarations: list[Any]) -> list[NodeArg]:
        return [
            NodeArg(name, kind, tuple(self._settings.sizes.get(size, size) for size in shape))
            for name, kind, shape in declarations
        ]

    def __getstate__(self) -> dict[str, Any]:
        """Holds the model itself, so that it can be loaded on a machine that lacks the file."""
        state = self.__dict__ | {"_source": self._source.pinned(self._engine)}
        del state["_engine"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "data_digest" not in vars(self._source):
            # Release 0.1.0 wrote this pickle, and its default was to map the files.
            self._settings = replace(self._settings, copy_files=True)
        self._load(self._source, self._settings)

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

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        outputs = self._engine.run(output_names, input_dict_ort_values, run_options)
        return [OrtValue(output) for output in outputs]

    def run_with_ortvaluevector(
        self,
        run_options: RunOptions | None,
        feed_names: Sequence[str],
        feeds: OrtValueVector,
        fetch_names: Sequence[str],
        fetches: OrtValueVector,
        fetch_devices: object,
    ) -> None:
        """`fetches` gets the outputs, in place of whatever it held."""
        feed = dict(zip(feed_names, feeds, strict=True))
        fetches[:] = self.run_with_ort_values(fetch_names, feed, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which then calls `callback(outputs, user_data, error)`.

        `error` is empty, or else the outputs are. The arrays must not change until then.
        """
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, error = self._engine.run(output_names, feed, run_options), ""
            except Exception as exception:
                outputs, error = [], str(exception) or type(exception).__name__
            callback(outputs, user_data, error)

        threading.Thread(target=work, name="samebit run_async").start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(lambda places, feed: self._engine.run_into(places, feed, run_options))

    def end_profiling(self) -> str:
        """Writes the profile in Chrome's trace format, and returns its path, or else ""."""
        return self._engine.end_profiling()

    def get_profiling_start_time_ns(self) -> int:
        return self._engine.profiling_start()

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that every run must give."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        if self._outputs is None:
            self._outputs = self._describe(self._engine.outputs())
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default value in the model."""
        return self._describe(self._engine.optional_inputs())

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._engine.metadata())

    # Programs reach for these private names of ONNX Runtime's session, and of its inner one.
    _sess = property(lambda self: self)
    _inputs_meta = inputs_meta = property(get_inputs)
    _outputs_meta = outputs_meta = property(get_outputs)
    _overridable_initializers = overridable_initializers = property(get_overridable_initializers)
    _model_meta = model_meta = property(get_modelmeta)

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
        """Loads the model again, if these take it to another device."""
        if (gpu := choose_gpu(providers, provider_options)) is not None:
            self._load(self._source.pinned(self._engine), self._settings.on_gpu(gpu))
        elif self.backend == "cuda":
            self._load(self._source.pinned(self._engine), replace(self._settings, backend="cpu"))

    def enable_fallback(self) -> None:
        """Has no effect, since a run that fails on a GPU is an error."""

    def disable_fallback(self) -> None:
        """Has no effect."""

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
