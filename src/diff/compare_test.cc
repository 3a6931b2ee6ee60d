#include "diff/compare.h"

#include <gtest/gtest.h>

#include <limits>

namespace samebit::diagnose {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T>
Tensor list(const std::vector<T>& elements) {
  return Tensor::of<T>({std::ssize(elements)}, elements);
}

TEST(Compare, FloatsAgreeWithinTheTolerance) {
  const struct {
    float actual;
    float expected;
    bool agrees;
  } cases[] = {
      {3.5F, 2, true},
      {3.75F, 2, false},
      {0.0F, -0.0F, true},
      {kNan, -kNan, true},
      {kNan, 1, false},
      {1, kNan, false},
      {kInfinity, kInfinity, true},
      {1, kInfinity, false},
      {-kInfinity, kInfinity, false},
  };
  for (const auto& [actual, expected, agrees] : cases) {
    const auto difference =
        find_difference(list<float>({actual}), list<float>({expected}), {1, 0.25});
    EXPECT_EQ(!difference, agrees) << actual << " against " << expected;
  }
}

TEST(Compare, IntegersMustBeEqualWhateverTheTolerance) {
  EXPECT_EQ(
      find_difference(list<std::int64_t>({9007199254740993}),
                      list<std::int64_t>({9007199254740992}), {10, 10}),
      "1 of 1 elements differ; the worst, at [0], is 9007199254740993 instead of 9007199254740992");
}

TEST(Compare, NamesTheWorstElement) {
  EXPECT_EQ(
      find_difference(Tensor::of<float>({2, 2}, {1, 3, 9, 4}),
                      Tensor::of<float>({2, 2}, {1, 2, 3, 4}), {0.5, 0}),
      "2 of 4 elements differ beyond atol 0.5 and rtol 0; the worst, at [1, 0], is 9 instead of 3");
}

TEST(Compare, TypesShapesAndItemsMustMatch) {
  EXPECT_EQ(find_difference(list<float>({1}), list<double>({1}), {}),
            "it is float32[1] instead of float64[1]");
  EXPECT_EQ(find_difference(list<float>({1}), Tensor::of<float>({}, {1}), {}),
            "it is float32[1] instead of float32[]");
  const auto sequence = [](const std::string& text) {
    return Value(Value::Sequence{list<std::string>({text})});
  };
  EXPECT_EQ(find_difference(sequence("a"), sequence("a"), {}), std::nullopt);
  EXPECT_EQ(find_difference(sequence("a"), sequence("b"), {}),
            "item 0: 1 of 1 elements differ; the worst, at [0], is 'a' instead of 'b'");
}

}  // namespace
}  // namespace samebit::diagnose
