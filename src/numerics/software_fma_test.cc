#include "numerics/software_fma.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>

namespace samebit::numerics {
namespace {

/// Any bits, or few of them, which makes ties. The addend often cancels most of the product.
template <class Float, class Bits>
void compare_with_the_c_library() {
  std::mt19937_64 random(1);
  const auto draw = [&] {
    const Bits low_bits = (Bits{1} << random() % (8 * sizeof(Bits))) - 1;
    return std::bit_cast<Float>(static_cast<Bits>(random() & ~low_bits));
  };
  for (int round = 0; round < 1'000'000; ++round) {
    const Float a = draw();
    const Float b = draw();
    const Float near =
        std::ldexp(-a * b, round % 4 == 0 ? 0 : static_cast<int>(random() % 240) - 120);
    const Float c = round % 2 == 0 ? near : draw();
    const Float expected = std::fma(a, b, c);
    const Float actual = software_fma(a, b, c);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                                     : std::bit_cast<Bits>(actual) == std::bit_cast<Bits>(expected))
        << std::hexfloat << a << " * " << b << " + " << c << " gives " << actual;
  }
}

TEST(SoftwareFma, RoundsOnce) {
  compare_with_the_c_library<float, std::uint32_t>();
  compare_with_the_c_library<double, std::uint64_t>();
}

}  // namespace
}  // namespace samebit::numerics
