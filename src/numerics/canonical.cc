#include "numerics/canonical.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/stoppable.h"
#include "numerics/convert.h"

namespace samebit::numerics {
namespace {

/// The NaNs of a format, as bit patterns in a signed integer.
template <class Bits>
struct Nans {
  Bits largest_number;  // Any greater magnitude is NaN.
  Bits canonical;

  bool is_noncanonical(Bits bits) const {
    return (bits & std::numeric_limits<Bits>::max()) > largest_number && bits != canonical;
  }

  static Bits load(const void* data, std::size_t offset) {
    Bits bits;
    std::memcpy(&bits, static_cast<const std::byte*>(data) + offset, sizeof(Bits));
    return bits;
  }

  /// Has no early exit and no comparison, so that it vectorises. Only the magnitude of a NaN
  /// carries into the sign.
  bool has_nan(const void* data, std::int64_t begin, std::int64_t end) const {
    using Unsigned = std::make_unsigned_t<Bits>;
    constexpr Unsigned kMagnitude = std::numeric_limits<Bits>::max();
    const Unsigned gap = kMagnitude - largest_number;
    const auto carry_at = [=](std::int64_t index) {
      return static_cast<Unsigned>((load(data, index * sizeof(Bits)) & kMagnitude) + gap);
    };
    // Four quarters at once, since one chain of results would set the pace.
    const std::int64_t quarter = (end - begin) / 4;
    Unsigned carries = 0;
    for (std::int64_t index = begin; index < begin + quarter; ++index) {
      carries |= (carry_at(index) | carry_at(index + quarter)) |
                 (carry_at(index + 2 * quarter) | carry_at(index + 3 * quarter));
    }
    for (std::int64_t index = begin + 4 * quarter; index < end; ++index) {
      carries |= carry_at(index);
    }
    return carries > kMagnitude;
  }

  bool found_in(const Tensor& tensor) const {
    const auto count = static_cast<std::int64_t>(tensor.byte_size() / sizeof(Bits));
    const void* const data = tensor.data();
    bool found = false;
    for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
      if (!found && has_nan(data, begin, end)) {
        for (std::int64_t index = begin; index < end && !found; ++index) {
          found = is_noncanonical(load(data, index * sizeof(Bits)));
        }
      }
    });
    return found;
  }

  void replace_in(Tensor& tensor) const {
    const std::size_t size = tensor.byte_size();
    StopMeter meter;
    for (std::size_t offset = 0; offset < size; offset += sizeof(Bits)) {
      meter.add(1);
      if (is_noncanonical(load(tensor.data(), offset))) {
        std::memcpy(static_cast<std::byte*>(tensor.data()) + offset, &canonical, sizeof(Bits));
      }
    }
  }
};

template <class Bits>
constexpr Nans<Bits> nans_of(const FloatFormat& format) {
  return {static_cast<Bits>(largest_number(format)), static_cast<Bits>(format.nan)};
}

/// Calls `function` with the type's Nans, unless the type has at most one pattern for NaN.
template <class Function>
void with_nans(ElementType type, const Function& function) {
  switch (type) {
    case ElementType::kFloat32:
    case ElementType::kComplex64:
      return function(Nans<std::int32_t>{0x7F800000, kCanonicalNan32});
    case ElementType::kFloat64:
    case ElementType::kComplex128:
      return function(Nans<std::int64_t>{0x7FF0000000000000, kCanonicalNan64});
    case ElementType::kFloat16:
      return function(nans_of<std::int16_t>(kFloat16Format));
    case ElementType::kBFloat16:
      return function(nans_of<std::int16_t>(kBFloat16Format));
    case ElementType::kFloat8E4M3FN:
      return function(nans_of<std::int8_t>(kFloat8E4M3FnFormat));
    case ElementType::kFloat8E5M2:
      return function(nans_of<std::int8_t>(kFloat8E5M2Format));
    default:
      return;
  }
}

}  // namespace

bool has_noncanonical_nan(const Tensor& tensor) {
  bool found = false;
  with_nans(tensor.type(), [&](const auto nans) { found = nans.found_in(tensor); });
  return found;
}

void canonicalize_nans(Tensor& tensor) {
  if (has_noncanonical_nan(tensor)) {
    with_nans(tensor.type(), [&](const auto nans) { nans.replace_in(tensor); });
  }
}

}  // namespace samebit::numerics
