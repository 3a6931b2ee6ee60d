#include "base/copy.h"

#include <algorithm>
#include <iterator>

namespace samebit {

Value copy_of(const Value& value) {
  if (value.is_map()) {
    return Value(Value::Map{value.map().keys.clone(), value.map().values.clone()});
  }
  if (value.is_sequence()) {
    Value::Sequence items;
    std::ranges::transform(value.sequence(), std::back_inserter(items), copy_of);
    return Value(std::move(items));
  }
  return value.is_tensor() ? value.tensor().clone() : value;
}

}  // namespace samebit
