// Converts between values and what stands for them in Python: an array for a tensor, a list for a
// sequence, a dict for a map, and None for an optional without content.
#pragma once

#include "arrays.h"
#include "interrupts.h"
#include "samebit/value.h"

namespace samebit::python {

/// The base of Python's OrtValue, which stands for its content.
struct Holder {
  nb::object content;
};

/// `declared` says whether a list is a tensor or a sequence, and gives Python's numbers their type.
/// Where it is unknown, a list of arrays or dicts is a sequence, and a map's floats are float32.
Value to_value(nb::handle object, const Type& declared, Lenders& lenders);

nb::object to_object(Value value);
nb::list to_list(std::vector<Value> values);

}  // namespace samebit::python
