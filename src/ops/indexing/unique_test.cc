#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Unique, GroupsEqualElementsSortedOrAsTheyAppear) {
  const Tensor data = int64s({2, 3}, {2, -1, -1, 3, 2, 2});
  const auto strings = [](const std::vector<std::string>& values) {
    return Tensor::of({std::ssize(values)}, values);
  };
  expect_outputs({
      {"Unique",
       11,
       {},
       {data},
       {list({-1, 2, 3}), list({1, 0, 3}), list({1, 0, 0, 2, 1, 1}), list({2, 3, 1})}},
      {"Unique",
       11,
       {{"sorted", 0}},
       {data},
       {list({2, -1, 3}), list({0, 1, 3}), list({0, 1, 1, 2, 0, 0}), list({3, 2, 1})}},
      {"Unique",
       11,
       {},
       {floats({5}, {kNan, -0.0, 0, -kNan, -2})},
       {floats({3}, {-2, -0.0, kNan}), list({4, 1, 0})}},
      {"Unique",
       11,
       {},
       {strings({"b", "\xC3\xA9", "ab", "b"})},
       {strings({"ab", "b", "\xC3\xA9"})}},
      {"Unique",
       11,
       {},
       {Tensor::of<bool>({3}, {true, false, true})},
       {Tensor::of<bool>({2}, {false, true})}},
      {"Unique",
       11,
       {},
       {from_bits(ElementType::kComplex64, {2}, {0x3F800000, 0x40000000'00000000})},
       {from_bits(ElementType::kComplex64, {2}, {0x40000000'00000000, 0x3F800000})}},
      {"Unique", 11, {}, {counting({0, 2})}, {counting({0}), list({}), list({}), list({})}},
  });
}

TEST(Unique, ComparesSlicesElementByElement) {
  expect_outputs({
      {"Unique",
       11,
       {{"axis", -1}},
       {int64s({2, 4}, {1, 1, 0, 1, 5, 4, 9, 5})},
       {int64s({2, 3}, {0, 1, 1, 9, 4, 5}), list({2, 1, 0}), list({2, 1, 0, 2}), list({1, 1, 2})}},
      {"Unique",
       11,
       {{"axis", 0}},
       {counting({3, 0})},
       {counting({1, 0}), list({0}), list({0, 0, 0}), list({3})}},
  });
  expect_errors({{"Unique", 11, {{"axis", 1}}, {counting({2})}, "axis 1 is out of range"}});
}

TEST(Unique, OfOnnxRuntimeKeepsTheOrderOfAppearance) {
  expect_outputs({
      {"com.microsoft.Unique",
       1,
       {},
       {floats({4}, {2, 1, 1, 3})},
       {floats({3}, {2, 1, 3}), list({0, 1, 1, 2}), list({1, 2, 1})}},
  });
}

}  // namespace
}  // namespace samebit::testing
