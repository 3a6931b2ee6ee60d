#include "numerics/convert.h"

#include <cmath>

namespace samebit::numerics {

double round_to_odd(std::uint64_t value) {
  constexpr int kDigits = std::numeric_limits<double>::digits;
  if (value >> kDigits == 0) {
    return static_cast<double>(value);
  }
  const std::uint64_t unit = std::bit_floor(value) >> (kDigits - 1);
  const std::uint64_t cut = value & (unit - 1);
  return static_cast<double>((value - cut) | (cut != 0 ? unit : 0));
}

double round_to_odd(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? -round_to_odd(0 - bits) : round_to_odd(bits);
}

float decode_e8m0(std::uint8_t code) {
  if (code == 0xFF) {
    return std::bit_cast<float>(kCanonicalNan32);
  }
  return code == 0 ? 0x1p-127f : std::bit_cast<float>(std::uint32_t{code} << 23);
}

std::uint8_t encode_e8m0(double value, RoundMode mode, bool saturate) {
  const double magnitude = std::fabs(value);
  if (!(magnitude >= 0x1p-127 && magnitude <= 0x1p127)) {
    if (std::isnan(value) || !saturate) {
      return 0xFF;
    }
    return magnitude < 1 ? 0x00 : 0xFE;
  }
  constexpr std::uint64_t kUnit = std::uint64_t{1} << 52;
  auto bits = std::bit_cast<std::uint64_t>(magnitude);
  if (mode != RoundMode::kDown) {
    bits += mode == RoundMode::kUp ? kUnit - 1 : kUnit / 2;
  }
  return static_cast<std::uint8_t>((bits >> 52) - (1023 - 127));
}

}  // namespace samebit::numerics
