#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Optional, IsItsContentAndCountsAPlainValueAsPresent) {
  const Tensor data = counting({2});
  expect_outputs_for_every_type({
      {"Optional", 15, {}, {data}, {data}},
      {"OptionalGetElement", 18, {}, {data}, {data}},
  });
  expect_outputs({
      {"OptionalHasElement", 18, {}, {data}, {Tensor::of<bool>({}, {true})}},
      {"OptionalHasElement", 18, {}, {Tensor()}, {Tensor::of<bool>({}, {false})}},
  });
}

TEST(Optional, WhenEmptyHasNoElementToGet) {
  Sketch sketch;
  const std::string nothing =
      sketch.node("Optional", {}, {{"type", Type::tensor(ElementType::kInt64)}});
  sketch.output(sketch.node("OptionalHasElement", {nothing}));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch).at(0).tensor(), Tensor::of<bool>({}, {false})));
  sketch.output(sketch.node("OptionalGetElement", {nothing}));
  EXPECT_TRUE(contains(error_of([&] { session_for(sketch).run({}); }), "the optional is empty"));
}

TEST(Optional, NeedsOneType) {
  expect_errors({
      {"Optional", 15, {}, {}, "it needs an input or the attribute 'type'"},
      {"Optional",
       15,
       {{"type", Type::tensor(ElementType::kBool)}},
       {list({1})},
       "'type' is bool, but the input is int64"},
  });
}

}  // namespace
}  // namespace samebit::testing
