#include "samebit/shape.h"

#include <gtest/gtest.h>

#include <vector>
#include "testing/operator_tester.h"

namespace samebit {
namespace {

using testing::contains;
using testing::error_of;

std::vector<std::int64_t> dimensions_of(const Shape& shape) {
  return {shape.begin(), shape.end()};
}

TEST(Shape, ActsAsAListAtEveryRank) {
  Shape shape;
  std::vector<std::int64_t> expected;
  for (std::int64_t dimension = 1; dimension <= 20; ++dimension) {
    shape.push_back(0);
    shape.back() = dimension;
    expected.push_back(dimension);
    EXPECT_EQ(shape.rank(), expected.size());
    EXPECT_EQ(dimensions_of(shape), expected);
    EXPECT_EQ(shape, Shape(expected));
    EXPECT_NE(shape, shape.slice(0, shape.rank() - 1));
  }
  EXPECT_EQ(dimensions_of(shape.slice(5, 8)), (std::vector<std::int64_t>{6, 7, 8}));
}

TEST(Shape, CopiesAreIndependentBeyondTheInlineRank) {
  const Shape original = Shape::filled(9, 2);
  Shape copy = original;
  copy[8] = 3;
  EXPECT_EQ(original.element_count(), 512);
  EXPECT_EQ(copy.element_count(), 768);
  copy = {5};
  EXPECT_EQ(to_string(copy), "[5]");
}

TEST(Shape, AppendsItselfAcrossTheInlineRank) {
  Shape shape = {1, 2, 3, 4};
  shape.append(shape);
  EXPECT_EQ(to_string(shape), "[1, 2, 3, 4, 1, 2, 3, 4]");
}

TEST(Shape, CountsElements) {
  EXPECT_EQ(Shape().element_count(), 1);
  EXPECT_EQ((Shape{3, 0, 5}).element_count(), 0);
  EXPECT_EQ((Shape{1 << 20, 1 << 20}).element_count(), std::int64_t{1} << 40);
}

TEST(Shape, RefusesToCountWhatWouldOverflow) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 32;
  for (const Shape& shape : {Shape{kHuge, kHuge}, Shape{0, kHuge, kHuge}, Shape::filled(57, 2)}) {
    EXPECT_TRUE(contains(error_of([&] { shape.element_count(); }), "has too many elements"));
  }
  EXPECT_EQ(error_of([] { Shape{0, -1}.element_count(); }),
            "the shape [0, -1] has a negative dimension");
}

}  // namespace
}  // namespace samebit
