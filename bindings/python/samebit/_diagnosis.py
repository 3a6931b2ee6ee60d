"""`samebit trace`, `diff` and `check`, as functions."""

import importlib.util
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from samebit import _native
from samebit._errors import InvalidArgument

PathLike = str | os.PathLike[str]
Feed = Mapping[str, Any]
Side = PathLike | Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Finding:
    node: str
    op: str
    cause: str
    detail: str
    remedy: str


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
    return Report([Finding(*(x[key] for key in keys)) for x in details["findings"]], details, text)


def _samples(inputs: Feed | Sequence[Feed] | None) -> list[dict[str, Any]]:
    return [dict(feed) for feed in ([inputs] if isinstance(inputs, Mapping) else inputs or [])]


def _options(threads: int) -> _native.EngineOptions:
    options = _native.EngineOptions()
    options.threads = threads
    return options


def _runtime(name: PathLike) -> str:
    """This interpreter's own ONNX Runtime comes before any other that is installed."""
    package = importlib.util.find_spec("onnxruntime") if name == "onnxruntime" else None
    folders = (package and package.submodule_search_locations) or []
    libraries = [x for folder in folders for x in Path(folder).glob("capi/libonnxruntime.so*")]
    return os.fspath(libraries[0] if libraries else name)


def _side(side: Side) -> str | Callable[[dict[str, Any], list[str]], dict[str, Any]]:
    if not callable(side):
        return _runtime(side)

    def record(feed: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
        results = side(feed)
        if isinstance(results, Mapping):
            return dict(results)
        results = results if isinstance(results, list | tuple) else [results]
        if len(results) != len(outputs):
            raise InvalidArgument(
                f"the function gives {len(results)} values for the outputs {outputs}"
            )
        return dict(zip(outputs, results, strict=True))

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
    """Records every tensor of each run, on samebit or on the ONNX Runtime library `runtime`."""
    library = "" if runtime is None else _runtime(runtime)
    _native.trace(model, _samples(inputs) or [{}], _options(threads), output, library, hashes_only)


def diff(
    model: PathLike | bytes,
    against: Side | tuple[Side, Side],
    inputs: Feed | Sequence[Feed] | None = None,
    *,
    html: PathLike | None = None,
    reproducer: PathLike | None = None,
    threads: int = 0,
) -> Report:
    """Says where and why another side parts from samebit, or the two of a pair from each other.

    A side is what `samebit diff --against` takes, or a function. That gets a dict of inputs, and
    returns the outputs in order, or a dict of any of the model's tensors.
    """
    sides = [_side(side) for side in (against if isinstance(against, tuple) else [against])]
    return _report(
        *_native.diff(model, _samples(inputs), _options(threads), sides, html, reproducer)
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
