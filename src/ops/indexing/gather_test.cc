#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Gather, PutsTheShapeOfTheIndicesInPlaceOfTheAxis) {
  const Tensor data = counting({2, 3});
  expect_outputs_for_every_type({
      {"Gather", 13, {}, {data, list({1, -2, 1})}, {floats({3, 3}, {4, 5, 6, 1, 2, 3, 4, 5, 6})}},
      {"Gather",
       1,
       {{"axis", 1}},
       {data, Tensor::of<std::int32_t>({1, 2}, {2, 0})},
       {floats({2, 1, 2}, {3, 1, 6, 4})}},
      {"Gather",
       13,
       {{"axis", -2}},
       {counting({2, 2, 2}), list({1})},
       {floats({2, 1, 2}, {3, 4, 7, 8})}},
      {"Gather", 13, {}, {counting({3}), int64s({}, {-1})}, {floats({}, {3})}},
      {"Gather", 13, {}, {counting({0, 3}), list({})}, {counting({0, 3})}},
  });
}

TEST(Gather, NamesTheIndexThatIsOutOfRange) {
  const Tensor data = counting({2, 3});
  expect_errors({
      {"Gather",
       13,
       {},
       {data, list({0, 2})},
       "index 2 (element 1 of 'indices') is out of range for axis 0, whose length is 2"},
      {"Gather", 13, {{"axis", 1}}, {data, list({-4})}, "index -4 "},
      {"Gather", 13, {}, {data, list({std::int64_t{1} << 32})}, "index 4294967296 "},
      {"Gather", 13, {}, {counting({0}), list({0})}, "whose length is 0"},
      {"Gather", 13, {}, {data, counting({1})}, "is float32, but must be int32 or int64"},
  });
}

TEST(GatherElements, ReplacesOneCoordinateOfEachElement) {
  const Tensor data = counting({2, 3});
  expect_outputs_for_every_type({
      {"GatherElements",
       13,
       {},
       {data, int64s({3, 2}, {1, 0, 0, -1, 1, 1})},
       {floats({3, 2}, {4, 2, 1, 5, 4, 5})}},
      {"GatherElements",
       11,
       {{"axis", -1}},
       {data, Tensor::of<std::int32_t>({2, 1}, {2, 0})},
       {floats({2, 1}, {3, 4})}},
      {"GatherElements", 13, {}, {data, int64s({2, 0}, {})}, {counting({2, 0})}},
  });
  expect_errors({
      {"GatherElements", 13, {}, {data, list({0})}, "'indices' has rank 1, but 'data' has rank 2"},
      {"GatherElements",
       13,
       {},
       {data, int64s({1, 4}, {0, 0, 0, 0})},
       "on axis 1, 'indices' has length 4, but 'data' only 3"},
      {"GatherElements", 13, {}, {data, int64s({1, 1}, {2})}, "index 2 "},
  });
}

TEST(Gather, GivesOneResultAtAnyThreadCount) {
  Ints indices(7 * 3001);
  for (std::size_t place = 0; place < indices.size(); ++place) {
    indices[place] = static_cast<std::int64_t>(place * place % 11);
  }
  Sketch sketch;
  const std::string data = sketch.input(counting({7, 11}));
  sketch.output(sketch.node("Gather", {data, sketch.input(list(indices))}, {{"axis", 1}}));
  sketch.output(sketch.node("GatherElements", {data, sketch.input(int64s({7, 3001}, indices))},
                            {{"axis", 1}}));
  run_everywhere(sketch, {2, 3});
}

TEST(GatherND, PicksSlicesByTuplesWithinEachBatch) {
  const Tensor data = counting({2, 2, 2});
  expect_outputs_for_every_type({
      {"GatherND", 11, {}, {data, int64s({2, 2}, {0, 1, -1, 0})}, {floats({2, 2}, {3, 4, 5, 6})}},
      {"GatherND", 13, {}, {data, list({1, 0, 1})}, {floats({}, {6})}},
      {"GatherND",
       13,
       {{"batch_dims", 1}},
       {data, int64s({2, 2, 2}, {1, 1, 0, 0, 0, 1, 1, 0})},
       {floats({2, 2}, {4, 1, 6, 7})}},
      {"GatherND", 13, {}, {data, int64s({0, 1}, {})}, {counting({0, 2, 2})}},
  });
  expect_errors({
      {"GatherND", 13, {}, {data, list({0, 2})}, "index 2 (element 1 of 'indices')"},
      {"GatherND",
       13,
       {{"batch_dims", 1}},
       {data, int64s({1, 1}, {0})},
       "are [2] in 'data', but [1]"},
      {"GatherND", 13, {{"batch_dims", 1}}, {data, list({0, 0})}, "both need more than 1"},
      {"GatherND", 13, {{"batch_dims", -1}}, {data, list({0})}, "must be at least 0"},
  });
}

}  // namespace
}  // namespace samebit::testing
