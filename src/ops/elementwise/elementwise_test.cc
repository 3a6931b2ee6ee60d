#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// The place in a tensor of shape `shape` that broadcasts to place `place` of `target`.
std::int64_t source_of(std::int64_t place, const Shape& shape, const Shape& target) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.rank(); ++back) {
    const std::int64_t length = target[target.rank() - back];
    source += place % length % shape[shape.rank() - back] * stride;
    stride *= shape[shape.rank() - back];
    place /= length;
  }
  return source;
}

Tensor counting(const Shape& shape, std::int64_t step) {
  std::vector<std::int64_t> elements(shape.element_count());
  for (std::size_t index = 0; index < elements.size(); ++index) {
    elements[index] = static_cast<std::int64_t>(index) * step;
  }
  return int64s(shape, elements);
}

TEST(Broadcasting, PairsTheElementsThatNumPyDoesAtAnyThreadCount) {
  constexpr std::int64_t kStep = 1'000'000;
  struct Shapes {
    Shape first;
    Shape second;
    Shape result;
  };
  const std::vector<Shapes> cases = {
      {{}, {}, {}},
      {{1, 1}, {}, {1, 1}},
      {{700}, {}, {700}},
      {{3, 1}, {1, 600}, {3, 600}},
      {{2, 1, 3, 1}, {4, 1, 5}, {2, 4, 3, 5}},
      {{2, 3, 4}, {3, 4}, {2, 3, 4}},
      {{2, 1, 2, 1, 2, 1, 2, 1}, {2, 1, 2, 1, 2, 1, 2}, {2, 2, 2, 2, 2, 2, 2, 2}},
      {{2, 0}, {2, 1}, {2, 0}},
      {{7, 1, 301}, {41, 1}, {7, 41, 301}},
      {{80'003}, {80'003}, {80'003}},
  };
  for (const auto& [first, second, result] : cases) {
    std::vector<std::int64_t> expected(result.element_count());
    for (std::int64_t place = 0; place < std::ssize(expected); ++place) {
      expected[place] = source_of(place, first, result) * kStep - source_of(place, second, result);
    }
    Sketch sketch;
    sketch.output(sketch.node(
        "Sub", {sketch.input(counting(first, kStep)), sketch.input(counting(second, 1))}));
    EXPECT_TRUE(same_tensor(run_everywhere(sketch, {1, 3})[0].tensor(), int64s(result, expected)));
  }
}

TEST(Broadcasting, AlignsAtTheAxisAttributeBeforeOpset7) {
  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  const Tensor pair = floats({2}, {1, 3});
  const Attributes first_axis = {{"broadcast", 1}, {"axis", 0}};
  expect_outputs({
      {"Add", 6, first_axis, {square, pair}, {floats({2, 2}, {2, 3, 6, 7})}},
      {"Add", 6, {{"broadcast", 1}}, {square, pair}, {floats({2, 2}, {2, 5, 4, 7})}},
      {"Sub", 6, first_axis, {square, pair}, {floats({2, 2}, {0, 1, 0, 1})}},
      {"Mul", 1, first_axis, {square, pair}, {floats({2, 2}, {1, 2, 9, 12})}},
      {"Div", 6, first_axis, {square, floats({2}, {1, 2})}, {floats({2, 2}, {1, 2, 1.5, 2})}},
      {"Mul", 6, first_axis, {square, floats({}, {2})}, {floats({2, 2}, {2, 4, 6, 8})}},
      {"Pow", 1, first_axis, {square, pair}, {floats({2, 2}, {1, 2, 27, 64})}},
      {"Greater",
       1,
       first_axis,
       {square, pair},
       {Tensor::of<bool>({2, 2}, {false, true, false, true})}},
  });
}

TEST(Broadcasting, RefusesShapesThatDoNotFit) {
  const Tensor two = floats({2}, {1, 2});
  const Tensor three = floats({3}, {1, 2, 3});
  const Tensor row = floats({1, 2}, {1, 2});
  expect_errors({
      {"Add", 14, {}, {two, three}, "cannot broadcast [2] with [3]"},
      {"Add",
       6,
       {{"broadcast", 1}, {"axis", 1}},
       {row, row},
       "[1, 2] does not fit into [1, 2] from axis 1"},
      {"Add", 7, {{"broadcast", 1}}, {two, two}, "attribute 'broadcast' is not known at opset 7"},
  });
}

}  // namespace
}  // namespace samebit::testing
