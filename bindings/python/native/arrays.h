// Converts between tensors and NumPy arrays, without copying wherever the layouts agree.
// This is the only part of the module that uses NumPy's C interface.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "samebit/value.h"

namespace samebit::python {

namespace nb = nanobind;

/// The arrays whose memory some tensors borrow. It must outlive those tensors.
using Lenders = std::vector<nb::object>;

/// Must be called once, before any other function here.
void import_numpy();

nb::object dtype_of(ElementType type);
ElementType element_type_of(nb::handle array);

/// An array over the memory of a DLPack capsule, or of an object that gives one. None if it is
/// neither, or if its memory is not the CPU's.
nb::object view_dlpack(nb::handle object);

/// Arrays, DLPack tensors and NumPy scalars keep their own type. Python's lists and scalars have
/// none, so they take `declared`, unless that is kUndefined.
Tensor to_tensor(nb::handle object, ElementType declared, Lenders& lenders);

/// A tensor over the array's own memory, for a run to write into. None unless it is a dense and
/// writable array of numbers.
Value to_destination(nb::handle object, Lenders& lenders);

/// A writable array that shares its elements with nothing. Strings become an array of `str`.
nb::object to_array(Tensor tensor);

/// Text in a model need not be UTF-8. Bytes that are not survive the round trip as surrogates.
nb::object to_str(std::string_view text);
std::string to_text(nb::handle str_or_bytes);

/// For messages.
std::string type_name_of(nb::handle object);

}  // namespace samebit::python
