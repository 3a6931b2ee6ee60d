#include <cstdint>
#include <string>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Comparisons, AreFalseForNanAndTakeZerosAsEqual) {
  const std::vector<Tensor> inputs = {floats({4}, {1, 2, -0.0F, kNan}),
                                      floats({4}, {2, 1, 0, kNan})};
  expect_outputs({
      {"Equal", 19, {}, inputs, {bools({4}, {false, false, true, false})}},
      {"Less", 13, {}, inputs, {bools({4}, {true, false, false, false})}},
      {"LessOrEqual", 16, {}, inputs, {bools({4}, {true, false, true, false})}},
      {"Greater", 13, {}, inputs, {bools({4}, {false, true, false, false})}},
      {"GreaterOrEqual", 16, {}, inputs, {bools({4}, {false, true, true, false})}},
  });
}

TEST(Comparisons, AreExactForIntegersBooleansAndStrings) {
  const std::string long_text(100, 'x');
  const Tensor no_yes = bools({2}, {false, true});
  expect_outputs({
      {"Equal", 13, {}, {list({INT64_MAX - 1, INT64_MAX}), list({INT64_MAX})}, {no_yes}},
      {"Greater",
       13,
       {},
       {Tensor::of<std::uint64_t>({2}, {1, UINT64_MAX}), Tensor::of<std::uint64_t>({}, {2})},
       {no_yes}},
      {"Equal", 7, {}, {bools({2}, {true, false}), bools({}, {false})}, {no_yes}},
      {"Equal", 19, {}, {strings({2}, {"x", long_text}), strings({}, {long_text})}, {no_yes}},
  });
}

TEST(IsNaN, KnowsTheNansOfEveryFloatType) {
  const Tensor expected = bools({3}, {true, false, false});
  expect_outputs({
      {"IsNaN", 9, {}, {floats({3}, {kNan, kInfinity, 0})}, {expected}},
      {"IsNaN", 13, {}, {from_bits(ElementType::kFloat16, {3}, {0xFC01, 0x7C00, 0})}, {expected}},
      {"IsNaN",
       20,
       {},
       {from_bits(ElementType::kFloat8E4M3FN, {3}, {0xFF, 0x7E, 0x80})},
       {expected}},
      {"IsNaN", 20, {}, {from_bits(ElementType::kFloat8E5M2, {3}, {0x7D, 0x7C, 0x80})}, {expected}},
      {"IsNaN",
       20,
       {},
       {from_bits(ElementType::kFloat8E4M3FNUZ, {3}, {0x80, 0x7F, 0})},
       {expected}},
      {"IsNaN",
       20,
       {},
       {from_bits(ElementType::kFloat8E5M2FNUZ, {3}, {0x80, 0xFF, 0})},
       {expected}},
  });
}

TEST(Comparisons, RefuseTypesWithoutAnOrder) {
  expect_errors({
      {"Less", 13, {}, {strings({}, {"a"}), strings({}, {"b"})}, "input 0 is string"},
      {"IsNaN", 20, {}, {list({1})}, "input 0 is int64"},
  });
}

}  // namespace
}  // namespace samebit::testing
