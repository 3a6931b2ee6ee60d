#include "ops/indexing/sort_keys.h"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/stoppable.h"
#include "base/type_set.h"

namespace samebit::ops {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

template <class T>
std::uint64_t key_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    const std::uint64_t magnitude =
        std::bit_cast<std::uint64_t>(static_cast<double>(value)) & ~kSignBit;
    const std::uint64_t key = std::signbit(value) ? kSignBit - magnitude : kSignBit + magnitude;
    return std::isnan(value) ? std::numeric_limits<std::uint64_t>::max() : key;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<std::uint64_t>(value) ^ kSignBit;
  } else {
    return value;
  }
}

}  // namespace

void write_sort_keys(ElementType type, const void* first, std::int64_t stride,
                     std::span<std::uint64_t> keys) {
  dispatch_number(type, [&]<class T>() {
    const auto* const values = static_cast<const T*>(first);
    for_pieces(std::ssize(keys), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        keys[index] = key_of(values[index * stride]);
      }
    });
  });
}

}  // namespace samebit::ops
