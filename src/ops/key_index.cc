#include "ops/key_index.h"

#include <bit>
#include <cmath>
#include <limits>

#include "base/type_set.h"
#include "numerics/cast.h"
#include "ops/axes.h"
#include "ops/list_attributes.h"

namespace samebit::ops {

KeyIndex::KeyIndex(const Tensor& keys, Zeros zeros) : zeros_(zeros) {
  std::int64_t position = 0;
  if (keys.type() == ElementType::kString) {
    for (const std::string& key : keys.elements<std::string>()) {
      strings_[key] = position++;
    }
  } else {
    for (const std::int64_t code : number_codes(keys)) {
      numbers_[code] = position++;
    }
  }
}

Ints KeyIndex::find(const Tensor& queries) const {
  Ints positions;
  positions.reserve(queries.size());
  const auto look_up = [&](const auto& table, const auto& keys) {
    for (const auto& key : keys) {
      const auto found = table.find(key);
      positions.push_back(found == table.end() ? kAbsent : found->second);
    }
  };
  if (queries.type() == ElementType::kString) {
    look_up(strings_, queries.elements<std::string>());
  } else {
    look_up(numbers_, number_codes(queries));
  }
  return positions;
}

Ints KeyIndex::number_codes(const Tensor& numbers) const {
  if (!kFloatTypes.contains(numbers.type())) {
    return to_integers(numerics::cast(numbers, ElementType::kInt64));
  }
  Ints codes;
  for (double value : to_doubles(numbers)) {
    if (std::isnan(value)) {
      value = std::numeric_limits<double>::quiet_NaN();
    } else if (value == 0 && zeros_ == Zeros::kEqual) {
      value = 0;
    }
    codes.push_back(std::bit_cast<std::int64_t>(value));
  }
  return codes;
}

}  // namespace samebit::ops
