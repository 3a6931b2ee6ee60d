"""ONNX Runtime's OrtValue: an array, a list or a dict in a wrapper. Nothing here copies."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samebit import _native
from samebit._errors import InvalidArgument
from samebit._providers import check_device

ElementType = int | DTypeLike
"""A number of onnx.TensorProto, or anything that NumPy takes for a type."""


def dtype_of(element_type: ElementType) -> np.dtype[Any]:
    if isinstance(element_type, int):
        return _native.dtype_of(element_type)
    return np.dtype(element_type)


def _type_name(content: Any) -> str:
    if isinstance(content, list):
        return f"seq({_type_name(content[0]) if content else ''})"
    if isinstance(content, dict):
        keys, values = np.array(list(content)), np.array(list(content.values()))
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        return f"map({_native.element_type_of(keys)[1]},{_type_name(values)})"
    return "" if content is None else f"tensor({_native.element_type_of(content)[1]})"


class OrtValue(_native.Holder):
    """An input or an output. A session takes one wherever it takes the value itself."""

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """Shares the array's memory, unless that is not contiguous."""
        check_device(device_type)
        return OrtValue(np.asarray(numpy_obj, order="C"))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(
        data: NDArray[Any], /, onnx_element_type: int
    ) -> "OrtValue":
        """Reads the array's bits as elements of another type of the same size."""
        dtype = dtype_of(onnx_element_type)
        if dtype.itemsize != data.itemsize or dtype.hasobject:
            raise InvalidArgument(f"elements of {data.dtype} cannot be read as {dtype}")
        return OrtValue.ortvalue_from_numpy(data.view(dtype))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """A tensor of zeros, or of empty strings."""
        check_device(device_type)
        dtype = dtype_of(element_type)
        return OrtValue(np.full(shape, "", dtype) if dtype.hasobject else np.zeros(shape, dtype))

    @staticmethod
    def from_dlpack(data: object, /, is_bool_tensor: bool = False) -> "OrtValue":
        array = _native.view_dlpack(data)
        if array is None:
            raise InvalidArgument(f"this {type(data).__name__} is no DLPack tensor on the CPU")
        return OrtValue(array.view(np.bool_) if is_bool_tensor else array)

    @property
    def _ortvalue(self) -> "OrtValue":
        """Programs reach through this for ONNX Runtime's inner object."""
        return self

    def _get_c_value(self) -> "OrtValue":
        return self

    def numpy(self) -> NDArray[Any]:
        """The tensor's own array."""
        if not isinstance(self._content, np.ndarray):
            raise InvalidArgument(f"this OrtValue holds {self.data_type() or 'nothing'}, no tensor")
        return self._content

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Copies in as many elements, of the same type."""
        target, source = self.numpy(), np.asarray(data)
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InvalidArgument(
                f"{source.dtype}{list(source.shape)} cannot fill {target.dtype}{list(target.shape)}"
            )
        target[...] = source.reshape(target.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """In ONNX's notation, such as "tensor(float)"."""
        return _type_name(self._content)

    def element_type(self) -> int:
        """A number of onnx.TensorProto."""
        return _native.element_type_of(self.numpy())[0]

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list) and not any(
            isinstance(x, dict) for x in self._content
        )

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def to_dlpack(self) -> Any:
        return self.__dlpack__()

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def __reduce__(self) -> tuple[type["OrtValue"], tuple[Any]]:
        return OrtValue, (self._content,)


class OrtValueVector(list[OrtValue]):
    """A list, with the methods of ONNX Runtime's."""

    def push_back(self, value: object, is_bool_tensor: bool = False) -> None:
        """Takes an OrtValue, or a DLPack tensor."""
        if not isinstance(value, OrtValue):
            value = OrtValue.from_dlpack(value, is_bool_tensor)
        self.append(value)

    def reserve(self, count: int) -> None:
        """Has no effect."""

    def shrink_to_fit(self) -> None:
        """Has no effect."""

    def element_type_at(self, index: int) -> int:
        return self[index].element_type()

    def dlpack_at(self, index: int) -> Any:
        return self[index].to_dlpack()

    def to_dlpacks(self, to_tensor: Callable[[Any], Any] | None) -> list[Any]:
        return [x.to_dlpack() if to_tensor is None else to_tensor(x.to_dlpack()) for x in self]
