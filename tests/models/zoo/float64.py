"""Evaluates a float32 ONNX model in float64, with the onnx package's NumPy evaluator."""

import math
from pathlib import Path
from typing import cast

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from zoo.session import Array, Tensors


class Erf(OpRun):
    """Replaces the evaluator's own Erf, which rounds to float32."""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.vectorize(math.erf, otypes=[np.float64])(x),)


class Float64Session:
    def __init__(self, path: Path) -> None:
        model = onnx.load_model_from_string(path.read_bytes())
        _promote_graph(model.graph)
        self._evaluator = ReferenceEvaluator(model, new_ops=[Erf])

    def run(self, output_names: None, inputs: Tensors, /) -> list[Array]:
        promoted = {
            name: array.astype(np.float64) if array.dtype == np.float32 else array
            for name, array in inputs.items()
        }
        return cast(list[Array], self._evaluator.run(output_names, promoted))


def _promote_graph(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        _promote_tensor(tensor)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _promote_graph(attribute.g)
            elif attribute.HasField("t"):
                _promote_tensor(attribute.t)
            elif attribute.name == "to" and attribute.i == onnx.TensorProto.FLOAT:
                attribute.i = onnx.TensorProto.DOUBLE


def _promote_tensor(tensor: onnx.TensorProto) -> None:
    if tensor.data_type == onnx.TensorProto.FLOAT:
        values = onnx.numpy_helper.to_array(tensor).astype(np.float64)
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
