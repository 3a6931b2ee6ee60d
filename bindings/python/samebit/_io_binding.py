"""ONNX Runtime's IOBinding: inputs and outputs that are named once and used by many runs."""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from samebit._errors import InvalidArgument, InvalidRequest
from samebit._providers import check_device
from samebit._values import ElementType, OrtValue, OrtValueVector, dtype_of

if TYPE_CHECKING:
    from samebit._session import InferenceSession


def _view_memory(
    element_type: ElementType | None, shape: Sequence[int] | None, address: int
) -> OrtValue:
    if element_type is None or shape is None:
        raise InvalidArgument("a buffer needs both its element_type and its shape")
    dtype = dtype_of(element_type)
    if dtype.kind in "OSUT" or any(size < 0 for size in shape):
        raise InvalidArgument(f"a buffer cannot hold {dtype}{list(shape)}")
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return OrtValue(np.empty(shape, dtype))
    if address == 0:
        raise InvalidArgument("buffer_ptr is null")
    return OrtValue(
        np.ndarray(shape, dtype, memoryview((ctypes.c_char * size).from_address(address)))
    )


def _describe(value: OrtValue) -> str:
    return value.data_type() + (str(value.shape()) if value.is_tensor() else "")


class IOBinding:
    """Shares the memory that it is given, and reads the inputs anew at each run.

    Memory that is bound by its address must stay valid for as long as it is bound.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._input_names = [
            value.name for value in session.get_inputs() + session.get_overridable_initializers()
        ]
        self._inputs: dict[str, Any] = {}
        self._places: dict[str, OrtValue | None] = {}
        """For each output, what it is to be written into, if anything."""
        self._results: dict[str, OrtValue] = {}

    @property
    def _iobinding(self) -> "IOBinding":
        """Programs reach through this for the outputs."""
        return self

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._bind_input(name, arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_input(name, ortvalue)

    def _bind_input(self, name: str, value: object) -> None:
        if name not in self._input_names:
            raise InvalidRequest(f"the model has no input {name!r}; it has {self._input_names}")
        self._inputs[name] = value

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        check_device(device_type)
        self._bind_input(name, _view_memory(element_type, shape, buffer_ptr))

    def bind_output(
        self,
        name: str,
        device_type: Any = "cpu",
        device_id: Any = 0,
        element_type: Any = None,
        shape: Any = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run makes a new value.

        As in ONNX Runtime's inner binding, one of its OrtDevices may stand for both `device_type`
        and `device_id`.
        """
        if hasattr(device_type, "device_type"):
            device = getattr(device_type, "_ort_device", device_type)
            device_type = "cpu" if device.device_type() == device.cpu() else "gpu"
            if buffer_ptr is None:
                element_type, shape, buffer_ptr = device_id, element_type, shape
        check_device(device_type)
        place = None if buffer_ptr is None else _view_memory(element_type, shape, buffer_ptr)
        self._places[name] = place
        self._results.pop(name, None)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if not ortvalue.numpy().flags.writeable:
            raise InvalidArgument(f"the value for output {name!r} is read-only")
        self._places[name] = ortvalue

    def get_outputs(self) -> OrtValueVector:
        """In the order in which they were first bound."""
        values = [place or self._results.get(name) for name, place in self._places.items()]
        if None in values:
            raise InvalidArgument("an output has no value until run_with_iobinding is called")
        return OrtValueVector(value for value in values if value is not None)

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [x.numpy().copy() if x.is_tensor() else x._content for x in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._places.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Has nothing to wait for."""

    def _run(self, run: Callable[[dict[str, Any], dict[str, Any]], dict[str, Any]]) -> None:
        """`run` writes into the places that are dense arrays, and returns the other outputs."""
        if not self._places:
            raise InvalidArgument("no output is bound")
        results = {name: OrtValue(x) for name, x in run(self._places, self._inputs).items()}
        for name in list(results):
            if (place := self._places[name]) is None:
                continue
            if _describe(place) != _describe(results[name]):
                raise InvalidArgument(
                    f"output {name!r} is {_describe(results[name])}, "
                    f"and cannot be written into {_describe(place)}"
                )
            place.numpy()[...] = results.pop(name).numpy()
        self._results = results
