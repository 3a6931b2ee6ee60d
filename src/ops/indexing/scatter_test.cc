#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Attributes by(const std::string& reduction) {
  return {{"reduction", reduction}};
}

TEST(Scatter, WritesUpdatesInOrderSoThatTheLastDuplicateWins) {
  const Tensor data = counting({2, 3});
  const Tensor updates = floats({2, 2}, {7, 8, 9, 10});
  expect_outputs_for_every_type({
      {"Scatter",
       9,
       {},
       {data, int64s({2, 2}, {1, 0, 0, 0}), updates},
       {floats({2, 3}, {9, 10, 3, 7, 5, 6})}},
      {"ScatterElements",
       18,
       {{"axis", -1}},
       {data, Tensor::of<std::int32_t>({2, 2}, {-1, 0, 1, 1}), updates},
       {floats({2, 3}, {8, 2, 7, 4, 10, 6})}},
      {"ScatterElements", 18, {}, {data, int64s({0, 3}, {}), counting({0, 3})}, {data}},
      {"ScatterND",
       11,
       {},
       {data, int64s({2, 2}, {1, -1, 0, 1}), floats({2}, {7, 8})},
       {floats({2, 3}, {1, 8, 3, 4, 5, 7})}},
      {"ScatterND",
       18,
       {},
       {counting({2, 2}), int64s({2, 1}, {1, 1}), updates},
       {floats({2, 2}, {1, 2, 9, 10})}},
      {"ScatterND", 18, {}, {counting({2, 2}), list({}), updates}, {updates}},
  });
}

TEST(Scatter, CombinesEveryDuplicateInOrder) {
  const Tensor twice = list({0, 0});
  const auto bools = [](const std::vector<bool>& values) {
    return Tensor::of({std::ssize(values)}, values);
  };
  const auto strings = [](const std::vector<std::string>& values) {
    return Tensor::of({std::ssize(values)}, values);
  };
  const auto complex = [](std::uint64_t bits) {
    return from_bits(ElementType::kComplex64, {1}, {bits});
  };
  expect_outputs({
      // In the other order, the 1 would be lost.
      {"ScatterElements",
       18,
       by("add"),
       {floats({1}, {1e8}), twice, floats({2}, {-1e8, 1})},
       {floats({1}, {1})}},
      {"ScatterElements",
       18,
       by("add"),
       {list({kHighest}), twice, list({1, 2})},
       {list({kLowest + 2})}},
      {"ScatterElements", 18, by("mul"), {list({2, 7}), twice, list({3, 5})}, {list({30, 7})}},
      {"ScatterElements",
       18,
       by("max"),
       {floats({1}, {1}), twice, floats({2}, {kNan, 2})},
       {floats({1}, {kNan})}},
      {"ScatterND",
       18,
       by("min"),
       {doubles({1, 2}, {4, 0}), int64s({2, 1}, {0, 0}), doubles({2, 2}, {5, -0.0, 3, 1})},
       {doubles({1, 2}, {3, -0.0})}},
      {"ScatterElements",
       18,
       by("add"),
       {bools({true}), twice, bools({true, false})},
       {bools({true})}},
      {"ScatterElements",
       18,
       by("mul"),
       {bools({true}), twice, bools({false, true})},
       {bools({false})}},
      {"ScatterElements",
       18,
       by("add"),
       {strings({"a"}), twice, strings({"c", "b"})},
       {strings({"acb"})}},
      {"ScatterElements",
       18,
       by("max"),
       {strings({"a"}), twice, strings({"c", "b"})},
       {strings({"c"})}},
      // (1 + 2i)(3 + 4i) = -5 + 10i
      {"ScatterElements",
       18,
       by("mul"),
       {complex(0x40000000'3F800000), list({0}), complex(0x40800000'40400000)},
       {complex(0x41200000'C0A00000)}},
  });
}

TEST(Scatter, RefusesIndicesAndUpdatesThatDoNotFit) {
  const Tensor data = counting({2, 3});
  const Tensor text = Tensor::of<std::string>({1}, {"a"});
  expect_errors({
      {"ScatterElements",
       18,
       {},
       {data, int64s({1, 1}, {2}), counting({1, 1})},
       "index 2 (element 0 of 'indices') is out of range for axis 0"},
      {"ScatterElements",
       18,
       {},
       {data, int64s({1, 4}, {0, 0, 0, 0}), counting({1, 4})},
       "has length 4, but 'data' only 3"},
      {"ScatterElements", 18, by("mul"), {text, list({0}), text}, "input 0 is string"},
      {"ScatterND",
       18,
       {},
       {data, list({0, -4}), counting({})},
       "index -4 (element 1 of 'indices') is out of range for axis 1"},
      {"ScatterND",
       18,
       {},
       {data, list({0}), counting({2})},
       "'updates' has shape [2], but must have [3]"},
      {"ScatterND",
       18,
       {},
       {data, list({0, 0, 0}), counting({})},
       "tuples of 3, but 'data' has 2 axes"},
  });
}

TEST(Scatter, AveragesTheOriginalWithItsUpdatesWithoutOverflow) {
  const Attributes mean = {{"reduction", "mean"}};
  const Tensor pairs = list({0, 1, 0, -1});
  expect_outputs({
      {"ScatterElements",
       29,
       mean,
       {floats({4}, {1, 2, 3, 4}), list({0, 1, 0, 1, 2, 1}), floats({6}, {1, 2, 3, 4, 5, 6})},
       {floats({4}, {5.0F / 3, 3.5, 4, 4})}},
      {"ScatterND",
       29,
       mean,
       {floats({2, 2}, {1, 2, 3, 4}), int64s({2, 1}, {0, 0}), floats({2, 2}, {3, 4, 5, 6})},
       {floats({2, 2}, {3, 4, 3, 4})}},
      {"ScatterElements",
       29,
       mean,
       {list({-1, INT64_MAX}), pairs, list({-2, INT64_MAX, 2, INT64_MAX - 1})},
       {list({-1, INT64_MAX - 1})}},
      {"ScatterElements",
       29,
       mean,
       {doubles({2}, {0x1p1023, 0x1p1023}), pairs,
        doubles({4}, {0x1p1023, 0x1p1023, 0x1p1023, -kInfinity})},
       {doubles({2}, {0x1p1023, -kInfinity})}},
  });
  const Tensor flag = Tensor::of<bool>({1}, {true});
  expect_errors({{"ScatterElements", 29, mean, {flag, list({0}), flag}, "input 0 is bool"}});
}

}  // namespace
}  // namespace samebit::testing
