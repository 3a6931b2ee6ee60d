"""ONNX Runtime's option classes. Most of their settings tune what samebit has no need to tune, and
are accepted so that existing code runs unchanged."""

import enum
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from samebit import _native
from samebit._errors import InvalidRequest
from samebit._supplies import Supplies
from samebit._values import OrtValue


class GraphOptimizationLevel(enum.IntEnum):
    """Has no effect: samebit's optimisations never change a result, so they are always on."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Has no effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Has no effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _look_up(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise InvalidRequest(f"no configuration entry {key!r} has been added")
    return entries[key]


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """Settings that a session reads when it is made. Only the first seven have an effect."""

    intra_op_num_threads: int = 0
    """Threads that one run may use, the caller's included. 0 means one for each available CPU."""
    seed: int = 0
    """The key of random operators that have no seed of their own."""
    copy_files: bool = True
    """Reads the model's files into memory. Without this they are mapped, and must not change."""
    enable_cpu_mem_arena: bool = True
    """Keeps a run's working memory for the next."""
    enable_profiling: bool = False
    """Records every run, for `InferenceSession.end_profiling` to write."""
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    """Gets a copy of the model as it is, for programs that load it from there later."""

    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _supplies: Supplies = field(default=Supplies(), init=False, repr=False)
    _custom_libraries: tuple[str, ...] = field(default=(), init=False, repr=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """A field that the pickle lacks has its default."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Makes a session report this size wherever its model has the named dimension."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect."""

    def register_custom_ops_library(self, path: str | os.PathLike[str]) -> None:
        """Loads a library of operators that were written for ONNX Runtime, and so runs its code."""
        name = os.fsdecode(path)
        name = os.path.abspath(name) if os.path.dirname(name) else name
        _native.EngineOptions().load_custom_operators([name])
        self._custom_libraries += (name,)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Sessions use this in place of their model's initializer, if it has one of that name."""
        self._supplies = self._supplies.with_initializers([name], [value], is_required=False)

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        """As `add_initializer`, but the model must have them. Their files need not exist."""
        self._supplies = self._supplies.with_initializers(names, values, is_required=True)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives the contents of the model's files of external data."""
        self._supplies = self._supplies.with_files(names, buffers, lengths)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """docs/switching.md lists the keys that act, and those that a session refuses."""
        _native.check_session_entry(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key)


class RunOptions(_native.RunControl):
    """Settings for one run or several.

    Setting `terminate`, from any thread, ends those runs with `Cancelled`. So does taking
    longer than `timeout` seconds.
    `run_index` pins the counter that random operators read, which otherwise advances with each run.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}

    def add_run_config_entry(self, key: str, value: str) -> None:
        """docs/switching.md lists the keys that act."""
        self._apply(key, value)
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key)
