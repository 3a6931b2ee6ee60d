#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::int64_t kOddBeyondDouble = (std::int64_t{1} << 60) + 1;

TEST(Pow, RaisesFloatsToExponentsOfAnyType) {
  const Tensor squares = floats({2}, {0.1F * 0.1F, 9});
  const Tensor bases = floats({2}, {0.1F, -3});
  expect_outputs({
      {"Pow", 15, {}, {bases, floats({}, {2})}, {squares}},
      {"Pow", 15, {}, {bases, doubles({}, {2})}, {squares}},
      {"Pow", 15, {}, {bases, Tensor::of<std::uint8_t>({}, {2})}, {squares}},
      {"Pow",
       7,
       {},
       {floats({4}, {4, -8, 0, kNan}), floats({4}, {0.5, 0.5, -1, 0})},
       {floats({4}, {2, kNan, kInfinity, 1})}},
      {"Pow", 15, {}, {floats({1}, {1024}), doubles({}, {0.1})}, {floats({1}, {2})}},
      {"Pow", 15, {}, {doubles({2}, {-2, -0.0}), list({-3, 3})}, {doubles({2}, {-0.125, -0.0})}},
      {"Pow", 15, {}, {floats({1}, {-1}), list({kOddBeyondDouble})}, {floats({1}, {-1})}},
  });
}

TEST(Pow, IsExactForIntegers) {
  expect_outputs({
      {"Pow", 15, {}, {list({3, -2, 0}), list({39, 5, 0})}, {list({4052555153018976267, -32, 1})}},
      {"Pow", 15, {}, {list({3}), floats({}, {39})}, {list({4052555153018976267})}},
      {"Pow", 15, {}, {int32s({2}, {2, 2}), list({31, 32})}, {int32s({2}, {INT32_MIN, 0})}},
      {"Pow", 15, {}, {list({2, 1, -1, -1}), list({-1, -5, -5, -4})}, {list({0, 1, -1, 1})}},
      {"Pow", 15, {}, {list({-1}), Tensor::of<std::uint64_t>({}, {UINT64_MAX})}, {list({-1})}},
      {"Pow",
       15,
       {},
       {int32s({3}, {10, -4, 10}), floats({3}, {0.5, 0.5, 20.5})},
       {int32s({3}, {3, 0, INT32_MAX})}},
  });
}

TEST(Pow, RefusesWhatItCannotRun) {
  expect_errors({
      {"Pow", 15, {}, {list({0}), list({-2})}, "integer division by zero: 0 to the power -2"},
      {"Pow", 15, {}, {Tensor::of<std::int8_t>({}, {1}), list({1})}, "input 0 is int8"},
  });
}

}  // namespace
}  // namespace samebit::testing
