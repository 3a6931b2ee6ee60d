#include "numerics/canonical.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/stoppable.h"
#include "numerics/convert.h"

namespace samebit::numerics {
namespace {

/// The NaNs of a format, as bit patterns. Bits is signed because SSE2 compares only signed lanes.
template <class Bits>
struct Nans {
  Bits largest_number;  // Any greater magnitude is NaN.
  Bits canonical;

  bool is_noncanonical(Bits bits) const {
    return ((bits & std::numeric_limits<Bits>::max()) > largest_number) & (bits != canonical);
  }

  static Bits load(const void* data, std::size_t offset) {
    Bits bits;
    std::memcpy(&bits, static_cast<const std::byte*>(data) + offset, sizeof(Bits));
    return bits;
  }

  /// Has no early exit, so that it vectorises.
  bool found_in(const Tensor& tensor) const {
    const auto count = static_cast<std::int64_t>(tensor.byte_size() / sizeof(Bits));
    Bits found = 0;
    for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        found |= static_cast<Bits>(is_noncanonical(load(tensor.data(), index * sizeof(Bits))));
      }
    });
    return found != 0;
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
