#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <nanobind/ndarray.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/format.h"

namespace samebit::python {
namespace {

struct NumpyType {
  ElementType type;
  int number;
};

/// The numeric types that NumPy has itself. ml_dtypes has the others, under name_of(type).
constexpr std::array<NumpyType, 14> kNumpyTypes = {{
    {ElementType::kFloat32, NPY_FLOAT32},
    {ElementType::kInt64, NPY_INT64},
    {ElementType::kInt32, NPY_INT32},
    {ElementType::kBool, NPY_BOOL},
    {ElementType::kUInt8, NPY_UINT8},
    {ElementType::kInt8, NPY_INT8},
    {ElementType::kFloat16, NPY_FLOAT16},
    {ElementType::kFloat64, NPY_FLOAT64},
    {ElementType::kInt16, NPY_INT16},
    {ElementType::kUInt16, NPY_UINT16},
    {ElementType::kUInt32, NPY_UINT32},
    {ElementType::kUInt64, NPY_UINT64},
    {ElementType::kComplex64, NPY_COMPLEX64},
    {ElementType::kComplex128, NPY_COMPLEX128},
}};

/// Owns the result of a C call that returns a new reference, or null with an exception set.
nb::object checked(void* result) {
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(static_cast<PyObject*>(result));
}

PyArrayObject* as_array(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

/// For NumPy's functions, which take over a reference to the dtype that they are given.
PyArray_Descr* give(nb::object dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.release().ptr());
}

std::optional<ElementType> element_type_named(std::string_view name) {
  for (int code = 1; code < kElementTypeCount; ++code) {
    if (name_of(static_cast<ElementType>(code)) == name) {
      return static_cast<ElementType>(code);
    }
  }
  return std::nullopt;
}

bool holds_text(nb::handle array) {
  constexpr std::string_view kTextKinds = "OUST";  // Objects, str, bytes and StringDType.
  return kTextKinds.find(PyArray_DESCR(as_array(array))->kind) != std::string_view::npos;
}

/// Row-major, aligned and in this machine's byte order: `array` itself if it is all that already.
nb::object dense(nb::object array) {
  if (PyArray_ISCARRAY_RO(as_array(array))) {
    return array;
  }
  constexpr int kFlags = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED;
  return checked(PyArray_CheckFromAny(array.ptr(), nullptr, 0, 0, kFlags, nullptr));
}

nb::object array_from(nb::handle object, nb::object dtype = {}) {
  constexpr int kFlags = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST;
  return checked(PyArray_FromAny(object.ptr(), give(std::move(dtype)), 0, 0, kFlags, nullptr));
}

/// Python's own numbers as an array of `type`. Floats may round; integers must be kept exactly.
nb::object convert_numbers(nb::handle numbers, ElementType type) {
  nb::object given = array_from(numbers);
  if (holds_text(given)) {
    fail(ErrorCode::kInvalidArgument, "only numbers can be converted to {}", type);
  }
  nb::object dtype = dtype_of(type);
  if (dtype.is(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(given)))))) {
    return given;
  }
  nb::object converted = array_from(numbers, std::move(dtype));
  const bool is_exact = type == ElementType::kBool || name_of(type).starts_with("int") ||
                        name_of(type).starts_with("uint");
  if (is_exact && !PyArray_EquivArrTypes(as_array(given), as_array(converted)) &&
      !nb::bool_(nb::module_::import_("numpy").attr("array_equal")(given, converted))) {
    fail(ErrorCode::kInvalidArgument, "converting the numbers to {} would change them", type);
  }
  return converted;
}

bool is_untyped(nb::handle object) {
  PyObject* pointer = object.ptr();
  return PyList_Check(pointer) || PyTuple_Check(pointer) ||
         (PyArray_IsPythonScalar(pointer) && !PyArray_IsScalar(pointer, Generic));
}

nb::object convert(nb::handle object, ElementType declared) {
  try {
    if (nb::object view = is_untyped(object) ? nb::none() : view_dlpack(object); !view.is_none()) {
      return view;
    }
    if (declared == ElementType::kUndefined || !is_untyped(object)) {
      return array_from(object);
    }
    return declared == ElementType::kString ? array_from(object, dtype_of(declared))
                                            : convert_numbers(object, declared);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError) && !error.matches(PyExc_TypeError) &&
        !error.matches(PyExc_OverflowError)) {
      throw;
    }
    fail(ErrorCode::kInvalidArgument, "cannot make an array of this {}: {}", type_name_of(object),
         escaped(to_text(nb::str(error.value()))));
  }
}

Shape shape_of(nb::handle array) {
  Shape shape = Shape::filled(static_cast<std::size_t>(PyArray_NDIM(as_array(array))), 0);
  std::copy_n(PyArray_DIMS(as_array(array)), shape.rank(), shape.begin());
  return shape;
}

/// A column of pandas has NaN, None or NA where a text is missing, and may have numbers. ONNX
/// Runtime writes these as str() does. A list among the elements is a mistake, and stays an error.
nb::object as_text(nb::handle element) {
  PyObject* object = element.ptr();
  const bool stays =
      PyUnicode_Check(object) || PySequence_Check(object) != 0 || PyDict_Check(object);
  return stays ? nb::borrow(element) : nb::str(element);
}

Tensor copy_strings(nb::handle array, bool writes_others_as_text) {
  const nb::object objects = array_from(array, dtype_of(ElementType::kString));
  auto* const* next = static_cast<PyObject* const*>(PyArray_DATA(as_array(objects)));
  Tensor tensor(ElementType::kString, shape_of(objects));
  for (std::string& text : tensor.elements<std::string>()) {
    const nb::object element = nb::borrow(*next == nullptr ? Py_None : *next);
    text = to_text(writes_others_as_text ? as_text(element) : element);
    ++next;
  }
  return tensor;
}

/// The largest byte that is an element of `type`.
std::uint8_t highest_byte(ElementType type) {
  switch (type) {
    case ElementType::kBool:
      return 1;
    case ElementType::kInt2:
    case ElementType::kUInt2:
      return 3;
    case ElementType::kInt4:
    case ElementType::kUInt4:
    case ElementType::kFloat4E2M1:
      return 15;
    default:
      return 255;
  }
}

/// The bits that any of the bytes has. Unrolled, the separate words stay in vector registers.
std::uint8_t bits_set_in(std::span<const std::uint8_t> bytes) {
  std::array<std::uint64_t, 8> words{};
  for (; bytes.size() >= sizeof(words); bytes = bytes.subspan(sizeof(words))) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < words.size(); ++index) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[index * sizeof(word)], sizeof(word));
      words[index] |= word;
    }
  }
  const auto fold = [](std::span<const std::uint8_t> some) {
    return std::accumulate(some.begin(), some.end(), std::uint8_t{0}, std::bit_or<std::uint8_t>());
  };
  return fold(std::bit_cast<std::array<std::uint8_t, sizeof(words)>>(words)) | fold(bytes);
}

/// The engine needs the spare bits of a narrow element to be zero. A view of other bytes, such as
/// `mask.view(bool)`, may have them set.
Tensor without_spare_bits(Tensor tensor) {
  const std::uint8_t highest = highest_byte(tensor.type());
  const std::span bytes(static_cast<const std::uint8_t*>(tensor.data()), tensor.byte_size());
  if (highest == 255 || bits_set_in(bytes) <= highest) {
    return tensor;
  }
  Tensor clean(tensor.type(), tensor.shape());
  const bool is_bool = tensor.type() == ElementType::kBool;
  std::ranges::transform(bytes, static_cast<std::uint8_t*>(clean.data()), [&](std::uint8_t byte) {
    return static_cast<std::uint8_t>(is_bool ? std::min(byte, highest) : byte & highest);
  });
  return clean;
}

/// An array with the tensor's type and shape over `data`, or over new memory if that is null.
nb::object new_array(const Tensor& tensor, void* data) {
  std::array<npy_intp, NPY_MAXDIMS> dimensions;
  if (tensor.rank() > dimensions.size()) {
    fail(ErrorCode::kUnsupported, "{} has more axes than a NumPy array can", tensor);
  }
  std::ranges::copy(tensor.shape(), dimensions.begin());
  return checked(PyArray_NewFromDescr(&PyArray_Type, give(dtype_of(tensor.type())),
                                      static_cast<int>(tensor.rank()), dimensions.data(), nullptr,
                                      data, data == nullptr ? 0 : NPY_ARRAY_CARRAY, nullptr));
}

template <class Owner>
void keep_alive(std::unique_ptr<Owner> owner, nb::handle array) {
  nb::capsule capsule(owner.get(), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  std::ignore = owner.release();
  if (PyArray_SetBaseObject(as_array(array), capsule.release().ptr()) < 0) {
    throw nb::python_error();
  }
}

ElementType element_type_of_dlpack(nb::dlpack::dtype type) {
  // By DLPack's code, from 0. The sized ones are followed by their bits.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"int", "uint", "float", "", "bfloat", "complex", "bool", "", "", "", "float8_e4m3fn",
       "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"});
  constexpr std::size_t kSized = 6;
  const std::string name = message("{}{}", type.code < kNames.size() ? kNames[type.code] : "",
                                   type.code < kSized ? std::to_string(type.bits) : "");
  const std::optional<ElementType> found = element_type_named(name);
  if (!found || type.lanes != 1 || type.bits != 8 * size_of(*found)) {
    fail(ErrorCode::kInvalidArgument, "ONNX has no element type for DLPack's code {} of {} bits",
         type.code, type.bits * type.lanes);
  }
  return *found;
}

nb::object array_of_strings(const Tensor& tensor) {
  nb::object array = new_array(tensor, nullptr);
  auto** next = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (const std::string& text : tensor.elements<std::string>()) {
    Py_XDECREF(std::exchange(*next, to_str(text).release().ptr()));
    ++next;
  }
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) {
    throw nb::python_error();
  }
}

nb::object dtype_of(ElementType type) {
  if (type == ElementType::kString) {
    return checked(PyArray_DescrFromType(NPY_OBJECT));
  }
  for (const NumpyType& entry : kNumpyTypes) {
    if (entry.type == type) {
      return checked(PyArray_DescrFromType(entry.number));
    }
  }
  const nb::object scalar_type = nb::module_::import_("ml_dtypes").attr(to_str(name_of(type)));
  return nb::module_::import_("numpy").attr("dtype")(scalar_type);
}

ElementType element_type_of(nb::handle array) {
  for (const NumpyType& entry : kNumpyTypes) {
    if (entry.number == PyArray_TYPE(as_array(array))) {
      return entry.type;
    }
  }
  if (holds_text(array)) {
    return ElementType::kString;
  }
  // Besides the types of ml_dtypes, this finds `long long` where int64 is `long`.
  const std::string name = to_text(array.attr("dtype").attr("name"));
  if (const std::optional<ElementType> type = element_type_named(name)) {
    return *type;
  }
  fail(ErrorCode::kInvalidArgument, "ONNX has no element type for an array of {}", escaped(name));
}

nb::object view_dlpack(nb::handle object) {
  nb::ndarray<nb::device::cpu> writable;
  nb::ndarray<nb::device::cpu, nb::ro> tensor;
  if (!PyCapsule_CheckExact(object.ptr()) && !nb::hasattr(object, "__dlpack__")) {
    return nb::none();
  }
  if (nb::try_cast(object, writable, false)) {
    tensor = decltype(tensor)(writable);
  } else if (!nb::try_cast(object, tensor, false)) {
    return nb::none();
  }
  const ElementType type = element_type_of_dlpack(tensor.dtype());
  std::vector<npy_intp> sizes(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  std::vector<npy_intp> strides;
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    strides.push_back(tensor.stride(axis) * static_cast<npy_intp>(size_of(type)));
  }
  nb::object array = checked(
      PyArray_NewFromDescr(&PyArray_Type, give(dtype_of(type)), static_cast<int>(sizes.size()),
                           sizes.data(), strides.data(), const_cast<void*>(tensor.data()),
                           writable.is_valid() ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  keep_alive(std::make_unique<decltype(tensor)>(std::move(tensor)), array);
  return array;
}

Tensor to_tensor(nb::handle object, ElementType declared, Lenders& lenders) {
  nb::object array = PyArray_Check(object.ptr()) ? nb::borrow(object) : convert(object, declared);
  const ElementType type = element_type_of(array);
  if (type == ElementType::kString) {
    return copy_strings(array, declared == ElementType::kString);
  }
  const nb::handle lender = lenders.emplace_back(dense(std::move(array)));
  return without_spare_bits(Tensor::borrow(type, shape_of(lender), PyArray_DATA(as_array(lender))));
}

Value to_destination(nb::handle object, Lenders& lenders) {
  if (!PyArray_Check(object.ptr()) || !PyArray_ISCARRAY(as_array(object)) || holds_text(object)) {
    return {};
  }
  lenders.push_back(nb::borrow(object));
  return Tensor::borrow(element_type_of(object), shape_of(object), PyArray_DATA(as_array(object)));
}

nb::object to_array(Tensor tensor) {
  if (tensor.type() == ElementType::kString) {
    return array_of_strings(tensor);
  }
  auto owned = std::make_unique<Tensor>(tensor.is_exclusive() ? std::move(tensor) : tensor.clone());
  nb::object array = new_array(*owned, owned->data());
  keep_alive(std::move(owned), array);
  return array;
}

nb::object to_str(std::string_view text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  return checked(PyUnicode_DecodeUTF8(text.data(), size, "surrogateescape"));
}

std::string type_name_of(nb::handle object) {
  return escaped(nb::inst_name(object).c_str());
}

std::string to_text(nb::handle str_or_bytes) {
  PyObject* object = str_or_bytes.ptr();
  if (PyBytes_Check(object)) {
    return {PyBytes_AsString(object), static_cast<std::size_t>(PyBytes_Size(object))};
  }
  if (!PyUnicode_Check(object)) {
    fail(ErrorCode::kInvalidArgument, "expected a str, but got a value of type {}",
         type_name_of(object));
  }
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(object, &size)) {
    return {text, static_cast<std::size_t>(size)};
  }
  PyErr_Clear();
  const nb::object bytes = checked(PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"));
  return to_text(bytes);
}

}  // namespace samebit::python
