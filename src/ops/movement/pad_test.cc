#include <algorithm>
#include <random>
#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

/// 1, 2, 3 with borders.
OperatorCase padded(const std::string& mode, std::int64_t before, std::int64_t after,
                    const std::vector<float>& expected) {
  return {"Pad",
          21,
          {{"mode", mode}},
          {counting({3}), list({before, after})},
          {floats({std::ssize(expected)}, expected)}};
}

TEST(Pad, MakesBordersLongerThanTheAxis) {
  expect_outputs_for_every_type({
      padded("constant", 1, 2, {0, 1, 2, 3, 0, 0}),
      padded("edge", 1, 4, {1, 1, 2, 3, 3, 3, 3, 3}),
      padded("reflect", 5, 6, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1}),
      padded("wrap", 4, 5, {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2}),
  });
}

TEST(Pad, CutsBeforeItPads) {
  expect_outputs({
      padded("constant", -1, 1, {2, 3, 0}),
      padded("constant", -5, 4, {0, 0}),
      padded("constant", 4, -5, {0, 0}),
      padded("constant", kLowest, kHighest, {0, 0}),
      padded("reflect", -1, 3, {2, 3, 2, 3, 2}),
      padded("reflect", 2, -2, {1, 1, 1}),
      padded("wrap", 3, -1, {2, 1, 2, 1, 2}),
      padded("edge", -1, -2, {}),
  });
}

TEST(Pad, TakesItsArgumentsInEveryForm) {
  const Tensor input = counting({2, 1});
  const Tensor nine = floats({}, {9});
  const Tensor output = floats({2, 2}, {9, 1, 9, 2});
  expect_outputs_for_every_type({
      {"Pad", 11, {}, {input, list({0, 1, 0, 0}), nine}, {output}},
      {"Pad", 18, {}, {input, list({1, 0}), nine, Tensor::of<std::int32_t>({1}, {-1})}, {output}},
      {"Pad", 18, {}, {input, list({0, 1}), Tensor(), list({0})}, {floats({3, 1}, {1, 2, 0})}},
      {"Pad", 18, {}, {counting({0, 1}), list({1, 0, 0, 1}), nine}, {floats({1, 2}, {9, 9})}},
      {"Pad", 18, {}, {counting({}), list({})}, {counting({})}},
  });
  expect_outputs({
      {"Pad", 1, {{"paddings", Ints{0, 1, 0, 0}}, {"value", 9.0F}}, {input}, {output}},
      {"Pad",
       2,
       {{"pads", Ints{1, 0}}, {"value", 9.0F}},
       {doubles({1}, {1})},
       {doubles({2}, {9, 1})}},
  });
}

/// The index that `index` stands for in an axis of `length`; -1 for the constant.
std::int64_t fold(const std::string& mode, std::int64_t index, std::int64_t length) {
  while (index < 0 || index >= length) {
    if (mode == "constant") {
      return -1;
    }
    if (mode == "edge" || length == 1) {
      index = std::clamp<std::int64_t>(index, 0, length - 1);
    } else if (mode == "wrap") {
      index += index < 0 ? length : -length;
    } else {
      index = index < 0 ? -index : 2 * (length - 1) - index;
    }
  }
  return index;
}

/// Pads counting(shape) one element at a time.
Tensor pad_naively(const std::string& mode, const Shape& shape, const Ints& pads) {
  const std::size_t rank = shape.rank();
  Shape output = shape;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    output[axis] += pads[axis] + pads[rank + axis];
  }
  std::vector<float> elements;
  for (std::int64_t place = 0; place < output.element_count(); ++place) {
    std::int64_t rest = place;
    std::int64_t source = 0;
    bool is_constant = false;
    for (std::size_t axis = rank; axis-- > 0; rest /= output[axis]) {
      const std::int64_t cut = std::max<std::int64_t>(-pads[axis], 0);
      const std::int64_t kept = shape[axis] - cut + std::min<std::int64_t>(pads[rank + axis], 0);
      const std::int64_t index = fold(mode, rest % output[axis] - pads[axis] - cut, kept);
      is_constant = is_constant || index < 0;
      source += (cut + index) * shape.slice(axis + 1, rank).element_count();
    }
    elements.push_back(is_constant ? 0 : static_cast<float>(source + 1));
  }
  return floats(output, elements);
}

TEST(Pad, AgreesWithAnElementwiseDefinitionOnSeveralAxes) {
  std::mt19937_64 random(1);
  const Ints amounts = {-1, 0, 0, 0, 1, 5};
  std::vector<OperatorCase> cases;
  for (int round = 0; round < 30; ++round) {
    Ints pads(6);
    std::ranges::generate(pads, [&] { return amounts[random() % amounts.size()]; });
    const Shape shape = {3, 4, 3};
    for (const std::string mode : {"constant", "reflect", "edge", "wrap"}) {
      cases.push_back({"Pad",
                       21,
                       {{"mode", mode}},
                       {counting(shape), list(pads)},
                       {pad_naively(mode, shape, pads)}});
    }
  }
  expect_outputs(cases);
}

TEST(Pad, GivesOneResultAtAnyThreadCount) {
  Sketch sketch;
  sketch.output(sketch.node(
      "Pad", {sketch.input(counting({5, 7, 2000})), sketch.constant(list({0, 0, 3, 0, 0, 4}))},
      {{"mode", std::string("reflect")}}));
  run_everywhere(sketch, {2, 3});
}

TEST(Pad, RefusesWhatItCannotRun) {
  const Tensor input = counting({3});
  const Attributes edge = {{"mode", std::string("edge")}};
  expect_errors({
      {"Pad", 21, {}, {input, list({1})}, "'pads' is [1], but must have 2 entries"},
      {"Pad", 21, {}, {input, list({-2, -2})}, "axis 0, whose length is 3, by -2 and -2"},
      {"Pad", 21, {}, {input, list({kHighest, kHighest})}, "cannot pad axis 0"},
      {"Pad", 21, {}, {input, list({kHighest / 2, 0})}, "too many elements"},
      {"Pad", 21, edge, {input, list({-3, 1})}, "axis 0 of [3] keeps no element to repeat"},
      {"Pad", 21, {}, {input, list({1, 1}), counting({2})}, "'constant_value' must have one"},
      {"Pad", 21, {}, {input, list({1, 1, 1, 1}), Tensor(), list({0, -1})}, "name axis 0 twice"},
      {"Pad",
       21,
       {{"mode", std::string("mirror")}},
       {input, list({1, 1})},
       "'mirror', but must be"},
  });
}

}  // namespace
}  // namespace samebit::testing
