"""Under `samebit exec`, puts samebit's sessions into an onnxruntime package that has just been
imported. The rest of that package, such as its quantizer and its optimiser, stays as it is."""

import functools
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType, SimpleNamespace
from typing import Any

import samebit
from samebit._source import Settings

_NAMES = """ExecutionMode ExecutionOrder GraphOptimizationLevel ModelMetadata NodeArg OrtValueVector
    RunOptions SessionOptions get_available_providers get_build_info get_device""".split()  # noqa: SIM905
_ERRORS = {
    # ONNX Runtime raises this one for faults of many kinds, so here it catches them all.
    "Fail": samebit.Error,
    "InvalidArgument": samebit.InvalidArgument,
    "InvalidGraph": samebit.InvalidModel,
    "InvalidProtobuf": samebit.MalformedFile,
    "NoSuchFile": samebit.FileNotFound,
    "NotImplemented": samebit.Unsupported,
    "RuntimeException": samebit.RunFailed,
}
"""By ONNX Runtime's names."""

_real = SimpleNamespace()
"""What ONNX Runtime's package held before the swap."""


@dataclass
class _Environment:
    """What a program has set for all of its later sessions."""

    seed: int = 0
    has_bounded_arena: bool = False


_environment = _Environment()


def set_seed(seed: int) -> None:
    """The seed of later sessions whose options have none."""
    _environment.seed = operator.index(seed) % 2**64


def create_and_register_allocator(memory_info: object, arena: Any) -> None:
    _environment.has_bounded_arena = arena is not None and arena.max_mem not in (0, 2**64 - 1)


def create_and_register_allocator_v2(
    provider: str, memory_info: object, provider_options: object, arena: Any
) -> None:
    create_and_register_allocator(memory_info, arena)


_FUNCTIONS = set_seed, create_and_register_allocator, create_and_register_allocator_v2
_LOADED = {"_engine", "_settings", "_inputs", "_outputs", "_providers", "_provider_options"}
"""The attributes that a session gets by loading its model."""


class InferenceSession(samebit.InferenceSession):
    def _start(self, settings: Settings, keywords: dict[str, object]) -> None:
        options = self._sess_options
        shares_allocators = options._entries.get("session.use_env_allocators") == "1"
        if shares_allocators and _environment.has_bounded_arena:
            raise samebit.Unsupported(
                "samebit cannot honour the max_mem of the environment's arena; set the limit "
                "memory instead, as in SAMEBIT_LIMITS=memory=2G"
            )
        if options.seed == 0 and "samebit.seed" not in options._entries:
            settings = replace(settings, seed=_environment.seed)
        try:
            self._load(self._source, settings)
        except (samebit.Unsupported, samebit.InvalidModel) as error:
            if not options.optimized_model_filepath:
                raise
            # The program may want only the saved file, so the error waits for the session's use.
            self._load_error = error
        if options.optimized_model_filepath:
            try:
                self._save_optimized(keywords)
            except Exception as error:
                if "_load_error" in vars(self):
                    raise self._load_error from error
                raise

    def __getattr__(self, name: str) -> Any:
        if name in _LOADED and "_load_error" in vars(self):
            raise self._load_error
        return object.__getattribute__(self, name)

    def _save_optimized(self, keywords: dict[str, object]) -> None:
        """ONNX Runtime's tools optimise a model this way, so let it do that. It runs nothing."""
        ours, theirs = self._sess_options, _real.SessionOptions()
        theirs.optimized_model_filepath = ours.optimized_model_filepath
        # Higher levels only add a layout of this CPU's, which the file would not record.
        level = min(
            int(ours.graph_optimization_level), samebit.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        )
        theirs.graph_optimization_level = _real.GraphOptimizationLevel(int(level))
        theirs.log_severity_level = ours.log_severity_level
        for key, value in ours._entries.items():
            theirs.add_session_config_entry(key, value)
        for name, size in ours._sizes.items():
            theirs.add_free_dimension_override_by_name(name, size)
        for library in ours._custom_libraries:
            theirs.register_custom_ops_library(library)
        supplies = ours._supplies
        values = [_real.OrtValue.ortvalue_from_numpy(x) for _, x, _ in supplies.initializers]
        for (name, _, is_external), value in zip(supplies.initializers, values, strict=True):
            if is_external:
                theirs.add_external_initializers([name], [value])
            else:
                theirs.add_initializer(name, value)
        for name, contents in supplies.files:
            theirs.add_external_initializers_from_files_in_memory(
                [name], [contents], [len(contents)]
            )
        model = self._model_path or self._model_bytes
        _real.InferenceSession(model, theirs, ["CPUExecutionProvider"], **keywords)


def _watch_runs(session_class: type, record: Callable[[str, str], None]) -> None:
    """A program can still reach ONNX Runtime's inner session, which must not pass in silence."""
    seen = set()

    def watched(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def run_and_record(session: Any, *arguments: object, **keywords: object) -> Any:
            if (name := session.model_meta.graph_name) not in seen:
                seen.add(name)
                record("o", f"the graph {name!r}")
            return run(session, *arguments, **keywords)

        return run_and_record

    for name in dir(session_class):
        if name.startswith("run"):
            setattr(session_class, name, watched(getattr(session_class, name)))


def swap(onnxruntime: ModuleType, record: Callable[[str, str], None]) -> None:
    """`record` takes an event's letter and its text, as in src/redirect/ledger.h."""
    if issubclass(onnxruntime.InferenceSession, samebit.InferenceSession):
        return  # It is our own distribution, or is being reloaded.
    vars(_real).update(vars(onnxruntime))
    core, state, collection = (
        sys.modules[f"onnxruntime.capi.{name}"]
        for name in (
            "onnxruntime_pybind11_state",
            "_pybind_state",
            "onnxruntime_inference_collection",
        )
    )
    _watch_runs(core.InferenceSession, record)
    # ONNX Runtime's own wrappers must go on finding its names, in their module and in its `C`.
    vars(collection)["C"] = SimpleNamespace(**vars(state))
    ours = {name: getattr(samebit, name) for name in _NAMES}
    ours |= {function.__name__: function for function in _FUNCTIONS}
    for module in (core, state):
        vars(module).update(ours | _ERRORS)
    sessions = {
        "IOBinding": samebit.IOBinding,
        "InferenceSession": InferenceSession,
        "OrtValue": samebit.OrtValue,
    }
    copy = ModuleType(collection.__name__)
    vars(copy).update(vars(collection) | sessions | {"Session": samebit.InferenceSession})
    sys.modules[copy.__name__] = onnxruntime.capi.onnxruntime_inference_collection = copy
    vars(onnxruntime).update(ours | sessions)
