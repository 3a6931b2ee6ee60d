"""Models of a single node, with seeded inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from workload import Array, Tensors, Workload

OPSET = 23
IR_VERSION = 10
MICROSOFT = "com.microsoft"


@dataclass(frozen=True)
class Random:
    """An input with elements spread evenly from `low` up to, but without, `high`."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    low: float
    high: float
    is_constant: bool = False

    def constant(self) -> "Random":
        return replace(self, is_constant=True)

    def draw(self, random: np.random.Generator) -> Array:
        return random.uniform(self.low, self.high, self.shape).astype(self.dtype)


def floats(*shape: int, dtype: DTypeLike = np.float32) -> Random:
    return Random(shape, dtype, -1, 1)


def positive(*shape: int) -> Random:
    return Random(shape, np.float32, 0.5, 1.5)


def weights(*shape: int, dtype: DTypeLike = np.float32) -> Random:
    return Random(shape, dtype, -0.1, 0.1).constant()


def integers(*shape: int, below: int, dtype: DTypeLike = np.int64) -> Random:
    return Random(shape, dtype, 0, below)


def pixels(*shape: int) -> Random:
    return integers(*shape, below=256, dtype=np.uint8)


class _RandomMask(Random):
    def draw(self, random: np.random.Generator) -> Array:
        return random.random(self.shape) < 0.5


def mask(*shape: int) -> Random:
    return _RandomMask(shape, np.bool_, 0, 1)


Operand = Random | Array | Sequence[float] | float | None
"""All but a Random are constants: int64 or float32, unless they are arrays. None is left out."""


def _constant(values: Array | Sequence[float] | float) -> Array:
    if isinstance(values, np.ndarray):
        return values
    array = np.array(values)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)


def save_graph(graph: onnx.GraphProto, path: Path) -> None:
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(MICROSOFT, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION), path)


def declare(name: str, array: Array) -> onnx.ValueInfoProto:
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element_type, array.shape)


class OneNode:
    def __init__(
        self, operator: str, *operands: Operand, outputs: int = 1, **attributes: Any
    ) -> None:
        self.operator = operator
        self._operands = operands
        self._outputs = [f"output{index}" for index in range(outputs)]
        self._attributes = attributes

    def __call__(self, path: Path) -> Workload:
        """Writes the model to `path`."""
        random = np.random.default_rng(0)
        names = ["" if x is None else f"input{index}" for index, x in enumerate(self._operands)]
        inputs: Tensors = {}
        constants: Tensors = {}
        for name, operand in zip(names, self._operands, strict=True):
            if isinstance(operand, Random):
                (constants if operand.is_constant else inputs)[name] = operand.draw(random)
            elif operand is not None:
                constants[name] = _constant(operand)
        graph = helper.make_graph(
            [helper.make_node(self.operator, names, self._outputs, **self._attributes)],
            self.operator,
            [declare(name, array) for name, array in inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in self._outputs],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        save_graph(graph, path)
        return Workload(path, [inputs])
