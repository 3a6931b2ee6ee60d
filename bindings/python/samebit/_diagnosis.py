"""`samebit trace`, `diff` and `check`, as functions."""

import importlib.util
import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from samebit import _native
from samebit._errors import InvalidArgument

PathLike = str | os.PathLike[str]
Feed = Mapping[str, Any]
Side = PathLike | Callable[[dict[str, Any]], Any]

_LIBRARIES = {"onnxruntime": "capi/libonnxruntime.so*", "openvino": "libs/libopenvino_c.so*"}


@dataclass(frozen=True)
class Finding:
    node: str
    op: str
    cause: str
    detail: str
    remedy: str
    command: str | None = None
    """The remedy as a line for a shell, where there is one."""
    share: float | None = None
    """How much of the outputs' difference the findings of this cause explain, from 0 to 1."""


@dataclass(frozen=True)
class Report:
    """Printing it gives what the command prints."""

    findings: list[Finding]
    json: dict[str, Any] = field(repr=False)
    """What the command gives with --json."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _report(json_text: str, text: str) -> Report:
    details = json.loads(json_text)
    keys = Finding.__dataclass_fields__
    return Report(
        [Finding(*(x.get(key) for key in keys)) for x in details["findings"]], details, text
    )


def _samples(inputs: Feed | Sequence[Feed] | None) -> list[dict[str, Any]]:
    return [dict(feed) for feed in ([inputs] if isinstance(inputs, Mapping) else inputs or [])]


def _options(threads: int) -> _native.EngineOptions:
    options = _native.EngineOptions()
    options.threads = threads
    return options


def _runtime(name: PathLike) -> str:
    """This interpreter's own runtime comes before any other that is installed."""
    name = os.fspath(name)
    package = importlib.util.find_spec(name) if name in _LIBRARIES else None
    folders = (package and package.submodule_search_locations) or []
    libraries = [x for folder in folders for x in Path(folder).glob(_LIBRARIES[name])]
    return os.fspath(libraries[0] if libraries else name)


def _array(value: Any) -> Any:
    """NumPy takes no PyTorch tensor that has gradients, lies on a GPU, or holds bfloat16."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    return np.asarray(tensor.float() if str(tensor.dtype).endswith("bfloat16") else tensor)


def _leaves(results: Any) -> list[Any]:
    """PyTorch's exporter flattens nested tuples and dicts into outputs in this order."""
    if isinstance(results, Mapping):
        results = tuple(results.values())
    if isinstance(results, list | tuple) and all(
        x is None or isinstance(x, list | tuple | Mapping) or hasattr(x, "shape") for x in results
    ):
        return [leaf for x in results for leaf in _leaves(x)]
    return [] if results is None else [results]


def _by_name(results: Any, outputs: list[str]) -> dict[str, Any]:
    if isinstance(results, Mapping) and all(isinstance(key, str) for key in results):
        # A transformers model's result has names, but the exporter need not have kept them.
        if not hasattr(results, "to_tuple") or results.keys() <= set(outputs):
            return dict(results)
        results = results.to_tuple()
    if isinstance(results, Mapping):  # OpenVINO's keys are ports, in the order of the outputs.
        results = list(results.values())
    values = results if isinstance(results, list | tuple) else [results]
    if len(values) != len(outputs):
        values = [leaf for x in values for leaf in _leaves(x)]
    if len(values) != len(outputs):
        raise InvalidArgument(f"the function gives {len(values)} values for the outputs {outputs}")
    return dict(zip(outputs, values, strict=True))


def _side(side: Side) -> str | Callable[[dict[str, Any], list[str]], dict[str, Any]]:
    if not callable(side):
        return _runtime(side)

    def record(feed: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
        return {name: _array(value) for name, value in _by_name(side(feed), outputs).items()}

    return record


def trace(
    model: PathLike | bytes,
    inputs: Feed | Sequence[Feed],
    output: PathLike,
    *,
    runtime: PathLike | None = None,
    hashes_only: bool = False,
    threads: int = 0,
) -> None:
    """Records every tensor of each run, on samebit or on `runtime`: a name or a library."""
    library = "" if runtime is None else _runtime(runtime)
    _native.trace(model, _samples(inputs) or [{}], _options(threads), output, library, hashes_only)


def diff(
    model: PathLike | bytes,
    against: Side | tuple[Side, Side],
    inputs: Feed | Sequence[Feed] | None = None,
    *,
    html: PathLike | None = None,
    reproducer: PathLike | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    threads: int = 0,
) -> Report:
    """Says where and why another side parts from samebit, or the two of a pair from each other.

    A side is what `samebit diff --against` takes, or a function. That gets a dict of inputs, and
    returns the outputs in order, or a dict of any of the model's tensors.
    """
    for tolerance in (rtol, atol):
        if tolerance is not None and not 0 <= tolerance < math.inf:
            raise InvalidArgument(f"a tolerance is a number of at least 0, not {tolerance}")
    sides = [_side(side) for side in (against if isinstance(against, tuple) else [against])]
    return _report(
        *_native.diff(
            model, _samples(inputs), _options(threads), sides, html, reproducer, atol, rtol
        )
    )


def check(
    model: PathLike | bytes,
    inputs: Feed | Sequence[Feed] | None = None,
    *,
    fix: str | None = None,
    output: PathLike | None = None,
    nodes: Sequence[str] = (),
    threads: int = 0,
) -> Report:
    """Finds what will misbehave on other runtimes. `fix` writes a repaired copy to `output`."""
    if (fix is None) != (output is None) or (nodes and fix is None):
        raise InvalidArgument("fix and output go together, and nodes needs both")
    options = _options(threads)
    return _report(*_native.check(model, _samples(inputs), options, fix or "", list(nodes), output))
