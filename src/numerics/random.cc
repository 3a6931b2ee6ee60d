#include "numerics/random.h"

#include <cmath>
#include <numbers>

#include "numerics/math.h"

namespace samebit::numerics {
namespace {

std::uint32_t low_half(std::uint64_t number) {
  return static_cast<std::uint32_t>(number);
}

std::uint32_t high_half(std::uint64_t number) {
  return static_cast<std::uint32_t>(number >> 32);
}

/// Philox, with its counter and its result as two 64-bit numbers.
std::array<std::uint64_t, 2> draw(std::uint64_t first, std::uint64_t second, std::uint64_t key) {
  const PhiloxBlock block =
      philox({low_half(first), high_half(first), low_half(second), high_half(second)}, key);
  return {std::uint64_t{block[1]} << 32 | block[0], std::uint64_t{block[3]} << 32 | block[2]};
}

double fraction(std::uint64_t bits) {
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

}  // namespace

PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  std::array keys = {low_half(key), high_half(key)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {high_half(second) ^ counter[1] ^ keys[0], low_half(second),
               high_half(first) ^ counter[3] ^ keys[1], low_half(first)};
    keys[0] += 0x9E3779B9;
    keys[1] += 0xBB67AE85;
  }
  return counter;
}

RandomStream::RandomStream(std::uint64_t seed, std::uint64_t place, std::uint64_t run_index)
    : key_(draw(place, run_index, seed)[0]) {}

double RandomStream::uniform(std::uint64_t index) const {
  return fraction(draw(index, 0, key_)[0]);
}

// Box and Muller's method.
double RandomStream::normal(std::uint64_t index) const {
  const auto [radial, angular] = draw(index, 0, key_);
  return std::sqrt(-2 * log(1 - fraction(radial))) * cos(2 * std::numbers::pi * fraction(angular));
}

}  // namespace samebit::numerics
