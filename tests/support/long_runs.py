"""Makes one node run long, and stops it on the way. long_cases.py has a node for each operator."""

import functools
import json
import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import samebit

SMALLEST_SIZE = 2**14
LARGEST_SIZE = 2**26
OPSETS = {
    "": 29,
    "ai.onnx.ml": 5,
    "ai.onnx.preview": 1,
    "com.microsoft": 1,
    "com.microsoft.nchwc": 1,
}


@functools.cache
def _noise(dtype: type) -> np.ndarray:
    """All inputs are views of these, which spares drawing gigabytes."""
    random = np.random.default_rng(0)
    if dtype is np.float32:
        return random.random(LARGEST_SIZE, np.float32)
    return random.integers(0, 2 if dtype is np.bool_ else 100, LARGEST_SIZE, dtype)


def noise(dtype: type, *shape: int) -> np.ndarray:
    """Floats lie between 0 and 1, and integers between 0 and 99."""
    return _noise(dtype)[: math.prod(shape)].reshape(shape)


@dataclass(frozen=True)
class Weight:
    """An operand that the model holds. Numbers and lists are held too, and arrays are fed."""

    array: np.ndarray


@dataclass(frozen=True)
class Case:
    operator: str
    operands: Callable[[int], Sequence[Any]]
    """For a size, which is about the elements of the largest tensor."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Each may be a function of the size."""
    outputs: int = 1
    version: int | None = None
    """Of the operator's domain, if not the newest."""
    then: str | None = None
    """A brief operator to follow, where handing the result to Python would take longest."""

    def build(self, size: int) -> tuple[bytes, dict[str, Any]]:
        domain, _, op_type = self.operator.rpartition(".")
        graph = onnx.GraphProto(name="long")
        feed = {}
        names = []
        for place, operand in enumerate(self.operands(size)):
            names.append("" if operand is None else f"x{place}")
            if isinstance(operand, np.ndarray | tuple | dict):
                feed[names[-1]] = operand
                graph.input.append(helper.make_value_info(names[-1], _type_of(operand)))
            elif operand is not None:
                graph.initializer.append(numpy_helper.from_array(_held(operand), names[-1]))
        attributes = {key: x(size) if callable(x) else x for key, x in self.attributes.items()}
        results = [f"y{place}" for place in range(self.outputs)]
        graph.node.append(helper.make_node(op_type, names, results, domain=domain, **attributes))
        if self.then is not None:
            graph.node.append(helper.make_node(self.then, results[:1], ["brief"]))
            results = ["brief"]
        graph.output.extend(map(helper.make_empty_tensor_value_info, results))
        opsets = OPSETS | ({domain: self.version} if self.version else {})
        imports = [helper.make_opsetid(*entry) for entry in opsets.items()]
        return helper.make_model(graph, opset_imports=imports).SerializeToString(), feed


def _type_of(operand: Any) -> onnx.TypeProto:
    if isinstance(operand, tuple):
        return helper.make_sequence_type_proto(_type_of(operand[0]))
    if isinstance(operand, dict):
        return helper.make_map_type_proto(TensorProto.INT64, _type_of(np.float32(0)))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(operand.dtype), None)


def _held(operand: Any) -> np.ndarray:
    if isinstance(operand, Weight):
        return operand.array
    array = np.array(operand)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _kernels_of(case: Case) -> set[str]:
    model, feed = case.build(SMALLEST_SIZE)
    with tempfile.TemporaryDirectory() as folder:
        options = samebit.SessionOptions(enable_profiling=True, profile_file_prefix=f"{folder}/run")
        session = samebit.InferenceSession(model, options, threads=1)
        session.run(None, feed)
        events = json.loads(Path(session.end_profiling()).read_bytes())
    return {event["args"]["kernel"] for event in events if event["cat"] == "Node"}


class LongRun:
    """A case at the size at which one thread needs about `seconds` for it, or at its largest.
    The quickest of `trials` runs counts."""

    def __init__(self, case: Case, backend: str, seconds: float, trials: int = 1) -> None:
        self.backend = backend
        size = SMALLEST_SIZE
        while True:
            self._model, self.feed = case.build(size)
            self.seconds = min(self._time_a_first_run() for _ in range(trials))
            """The CPU time of a whole run."""
            if self.seconds > 0.7 * seconds or size == LARGEST_SIZE:
                break
            # The work grows at most with the square of the size.
            shortfall = seconds / self.seconds
            size = min(round(size * max(math.sqrt(shortfall), min(shortfall, 2))), LARGEST_SIZE)

    def _time_a_first_run(self) -> float:
        session = self.session(1)
        start = time.process_time()
        session.run(None, self.feed)
        return time.process_time() - start

    @staticmethod
    def on_each_back_end(case: Case, seconds: float) -> Iterator["LongRun"]:
        """Leaves out the reference back end where the other runs the same definition."""
        yield LongRun(case, "cpu", seconds)
        if _kernels_of(case) != {"definition"}:
            yield LongRun(case, "reference", seconds)

    def session(self, threads: int) -> samebit.InferenceSession:
        return samebit.InferenceSession(self._model, backend=self.backend, threads=threads)

    def is_cancelled(self, session: samebit.InferenceSession, timeout: float) -> bool:
        options = samebit.RunOptions()
        options.timeout = timeout
        try:
            session.run(None, self.feed, options)
        except samebit.Cancelled:
            return True
        return False
