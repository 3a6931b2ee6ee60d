"""samebit behind `onnx.backend`, the interface that ONNX's own test runner drives.

    import samebit.backend
    outputs = samebit.backend.prepare(model).run([x])

It needs the onnx package, which the rest of samebit does not.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from samebit._errors import InvalidArgument, Unsupported
from samebit._session import InferenceSession


def _by_name(inputs: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InvalidArgument(f"{len(values)} inputs were given for the {len(names)} of {names}")
    return dict(zip(names, values, strict=True))


class PreparedModel(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dict, a list in the model's order, or the only input."""
        names = [declared.name for declared in self.session.get_inputs()]
        return tuple(self.session.run(None, _by_name(inputs, names)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except Unsupported:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Takes InferenceSession's keywords, and ignores the tolerances of ONNX's runner."""
        if not cls.supports_device(device):
            raise Unsupported(f"there is no device {device!r}; use 'CPU'")
        keywords = {key: kwargs[key] for key in ("backend", "threads", "target") if key in kwargs}
        return PreparedModel(InferenceSession(model.SerializeToString(), **keywords))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs a node on tensors, at `opset_version` or else at the newest of its domain."""
        given = _by_name(inputs, [name for name in node.input if name])
        arrays = {name: np.asarray(value) for name, value in given.items()}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(array.dtype), None
                )
                for name, array in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        newest = onnx.defs.C.schema_version_map().get(node.domain, (1, 1))[1]
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device, **kwargs).run(
            arrays
        )


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
