#include "ops/ml/key_index.h"

#include <bit>
#include <cmath>
#include <limits>

#include "base/stoppable.h"
#include "base/type_set.h"
#include "numerics/cast.h"
#include "ops/core/axes.h"
#include "ops/core/list_attributes.h"

namespace samebit::ops {
namespace {

constexpr std::int64_t kLookUpCost = 50;

}  // namespace

KeyIndex::KeyIndex(const Tensor& keys) {
  std::int64_t position = 0;
  if (keys.type() == ElementType::kString) {
    strings_.reserve(keys.size());
    for (const std::string& key : stoppable(keys.elements<std::string>(), kLookUpCost)) {
      strings_[key] = position++;
    }
  } else {
    const Ints codes = number_codes(keys);
    numbers_.reserve(codes.size());
    for (const std::int64_t code : stoppable(codes, kLookUpCost)) {
      numbers_[code] = position++;
    }
  }
}

Ints KeyIndex::find(const Tensor& queries) const {
  Ints positions;
  positions.reserve(queries.size());
  const auto look_up = [&](const auto& table, const auto& keys) {
    for (const auto& key : stoppable(keys, kLookUpCost)) {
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

Ints KeyIndex::number_codes(const Tensor& numbers) {
  if (!kFloatTypes.contains(numbers.type())) {
    return to_integers(numerics::cast(numbers, ElementType::kInt64));
  }
  const std::vector<double> values = to_doubles(numbers);
  Ints codes;
  codes.reserve(values.size());
  for (double value : stoppable(values)) {
    if (std::isnan(value)) {
      value = std::numeric_limits<double>::quiet_NaN();
    } else if (value == 0) {
      value = 0;
    }
    codes.push_back(std::bit_cast<std::int64_t>(value));
  }
  return codes;
}

}  // namespace samebit::ops
