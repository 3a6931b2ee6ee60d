"""Conversions between the names of tensor types, with which optimum prepares its inputs."""

import importlib
from typing import Any

import numpy as np

from samebit import InferenceSession, NodeArg

_NUMPY_NAMES = {"float": "float32", "double": "float64"}


def _element_name(ort_type: str) -> str:
    """As NumPy and PyTorch spell it."""
    if not ort_type.startswith("tensor("):
        raise ValueError(f"{ort_type} is not the type of a tensor")
    name = ort_type.removeprefix("tensor(").removesuffix(")")
    return _NUMPY_NAMES.get(name, name)


def _type_of(name: str, values: list[NodeArg], role: str) -> str:
    for value in values:
        if value.name == name:
            return value.type
    raise ValueError(f"the model has no {role} {name!r}")


class TypeHelper:
    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_inputs(), "input")

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_outputs(), "output")

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[Any]:
        try:
            return np.dtype(_element_name(ort_type)).type
        except TypeError:
            raise ValueError(f"NumPy has no type for {ort_type}") from None

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        dtype = getattr(importlib.import_module("torch"), _element_name(ort_type), None)
        if dtype is None:
            raise ValueError(f"PyTorch has no type for {ort_type}")
        return dtype

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: type[Any]) -> Any:
        return getattr(importlib.import_module("torch"), np.dtype(numpy_type).name)

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> type[Any]:
        return np.dtype(str(torch_type).removeprefix("torch.")).type

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, type[Any]]:
        values = ort_session.get_inputs() + ort_session.get_outputs()
        return {value.name: TypeHelper.ort_type_to_numpy_type(value.type) for value in values}
