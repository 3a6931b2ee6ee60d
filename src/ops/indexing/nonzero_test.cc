#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor bools(const std::vector<bool>& values) {
  return Tensor::of({std::ssize(values)}, values);
}

TEST(NonZero, ListsCoordinatesInRowMajorOrder) {
  expect_outputs({
      {"NonZero",
       13,
       {},
       {floats({2, 3}, {0, kNan, -0.0, 1e-45, 0, -1})},
       {int64s({2, 3}, {0, 1, 1, 1, 0, 2})}},
      {"NonZero", 9, {}, {list({0, kLowest})}, {int64s({1, 1}, {1})}},
      {"NonZero", 13, {}, {bools({true, false})}, {int64s({1, 1}, {0})}},
      {"NonZero", 13, {}, {Tensor::of<std::string>({2}, {"", "0"})}, {int64s({1, 1}, {1})}},
      {"NonZero",
       13,
       {},
       {from_bits(ElementType::kComplex64, {2}, {0x80000000, 0x3F800000'00000000})},
       {int64s({1, 1}, {1})}},
      {"NonZero", 13, {}, {counting({3, 0})}, {int64s({2, 0}, {})}},
      {"NonZero", 13, {}, {counting({})}, {int64s({0, 1}, {})}},
  });
}

TEST(Compress, KeepsTheSlicesWhoseConditionIsTrue) {
  const Tensor data = counting({2, 3});
  expect_outputs_for_every_type({
      {"Compress", 9, {}, {data, bools({false, true, false, true})}, {floats({2}, {2, 4})}},
      {"Compress",
       11,
       {{"axis", -1}},
       {data, bools({true, false, true, false})},
       {floats({2, 2}, {1, 3, 4, 6})}},
      {"Compress", 11, {{"axis", 0}}, {data, bools({})}, {counting({0, 3})}},
  });
}

TEST(Compress, FlattensTheConditionAndIgnoresWhatLiesBeyondTheAxis) {
  const Tensor data = counting({2, 3});
  const Tensor second = floats({1, 3}, {4, 5, 6});
  expect_outputs_for_every_type({
      {"Compress", 11, {{"axis", 0}}, {data, bools({false, true, true})}, {second}},
      {"Compress", 11, {{"axis", 0}}, {data, bools({false, true}).reshaped({2, 1})}, {second}},
      {"Compress", 11, {}, {data, bools({true}).reshaped({})}, {counting({1})}},
  });
}

}  // namespace
}  // namespace samebit::testing
