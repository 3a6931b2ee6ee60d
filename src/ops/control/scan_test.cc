#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

/// A body that adds each slice to its state, and scans the sums.
Attributes summing(Attributes attributes = {}) {
  const std::vector<Dimension> shape = {{.name = "n"}};
  GraphBuilder body;
  body.add_input({"sum"});
  body.add_input({"slice", {}, shape});
  body.add_node({"Add", {"sum", "slice"}, {"next"}, {}, 14});
  body.add_output({"next", {}, shape});
  body.add_output({"next", {}, shape});
  attributes.set("body", std::move(body).finish_subgraph());
  attributes.set("num_scan_inputs", 1);
  return attributes;
}

/// A body without states that scans two inputs as they come.
Attributes copying(Attributes attributes) {
  GraphBuilder body;
  for (const char* name : {"a", "b"}) {
    body.add_input({name});
    body.add_output({name});
  }
  attributes.set("body", std::move(body).finish_subgraph());
  attributes.set("num_scan_inputs", 2);
  return attributes;
}

TEST(Scan, FollowsAxesAndDirections) {
  const Tensor zeros = floats({2}, {0, 0});
  const Tensor data = counting({3, 2});
  const Tensor total = floats({2}, {9, 12});
  expect_outputs({
      {"Scan", 9, summing(), {zeros, data}, {total, floats({3, 2}, {1, 2, 4, 6, 9, 12})}},
      {"Scan",
       21,
       summing({{"scan_input_directions", Ints{1}}}),
       {zeros, data},
       {total, floats({3, 2}, {5, 6, 8, 10, 9, 12})}},
      {"Scan",
       21,
       summing({{"scan_output_directions", Ints{1}}, {"scan_output_axes", Ints{-1}}}),
       {zeros, data},
       {total, floats({2, 3}, {9, 4, 1, 12, 6, 2})}},
      {"Scan",
       21,
       summing({{"scan_output_axes", Ints{1}}}),
       {zeros, counting({0, 2})},
       {zeros, counting({2, 0})}},
  });
  expect_outputs_for_every_type({
      {"Scan",
       25,
       copying({{"scan_input_axes", Ints{-1, 0}}, {"scan_input_directions", Ints{0, 1}}}),
       {counting({2, 3}), counting({3})},
       {floats({3, 2}, {1, 4, 2, 5, 3, 6}), floats({3}, {3, 2, 1})}},
  });
}

TEST(Scan, AtOpset8ScansEachRowToItsOwnLengthAndPadsWithZeros) {
  const Tensor start = floats({2, 1}, {10, 20});
  const Tensor data = counting({2, 3, 1});
  expect_outputs({
      {"Scan",
       8,
       summing(),
       {Tensor(), start, data},
       {floats({2, 1}, {16, 35}), floats({2, 3, 1}, {11, 13, 16, 24, 29, 35})}},
      {"Scan",
       8,
       summing({{"directions", Ints{1}}}),
       {list({0, 2}), start, data},
       {floats({2, 1}, {10, 29}), floats({2, 3, 1}, {0, 0, 0, 25, 29, 0})}},
      {"Scan",
       8,
       summing(),
       {list({0, 0}), start, data},
       {start, floats({2, 3, 1}, {0, 0, 0, 0, 0, 0})}},
      {"Scan",
       8,
       summing(),
       {Tensor(), counting({0, 4}), counting({0, 3, 4})},
       {counting({0, 4}), counting({0, 3, 4})}},
  });
}

TEST(Scan, RefusesInputsAndAttributesThatDisagree) {
  const Tensor row = counting({2});
  const Tensor data = counting({2, 3});
  expect_errors({
      {"Scan",
       21,
       copying({}),
       {row, counting({3})},
       "scan input 1 has 3 slices, but scan input 0 has 2",
       2},
      {"Scan", 21, copying({}), {row}, "'num_scan_inputs' is 2, but must be from 1 to 1", 2},
      {"Scan",
       21,
       copying({{"scan_input_axes", Ints{0}}}),
       {row, row},
       "has 1 entries, but must have 2",
       2},
      {"Scan",
       21,
       copying({{"scan_output_axes", Ints{0, 1}}}),
       {row, row},
       "output 1 of 'body': axis 1 is out of range",
       2},
      {"Scan",
       21,
       summing({{"scan_input_directions", Ints{2}}}),
       {row, row},
       "may hold only 0 and 1",
       2},
      {"Scan", 8, summing(), {Tensor(), row, row}, "has rank 1, but needs at least 2", 2},
      {"Scan",
       8,
       summing(),
       {Tensor(), counting({3}), data},
       "input 1 has the shape [3], which must start with [2]",
       2},
      {"Scan", 8, summing(), {list({1}), row, data}, "has shape [1], but must have [2]", 2},
      {"Scan", 8, summing(), {list({1, 4}), row, data}, "is 4, but must be from 0 to 3", 2},
  });
}

}  // namespace
}  // namespace samebit::testing
