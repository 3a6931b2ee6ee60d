#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(SparseAttention, GivesEachHeadItsOwnLayout) {
  const std::string name = "com.microsoft.SparseAttention";
  const Attributes heads = {{"num_heads", 2}, {"kv_num_heads", 1}, {"sparse_block_size", 1}};
  const Tensor empty = floats({1, 1, 3, 1}, {0, 0, 0});
  // The first layout is the diagonal, and the second the whole triangle.
  const auto inputs = [&](std::int32_t last_column, std::int32_t length) {
    return std::vector<Tensor>{floats({1, 2, 4}, {0, 0, 0, 6, 0, 0, 0, 12}),
                               {},
                               {},
                               empty,
                               empty,
                               int32s({2, 3}, {0, 1, 2, 0, 1, 3}),
                               int32s({2, 3}, {0, 1, -1, 0, 0, last_column}),
                               int32s({}, {2}),
                               int32s({1}, {length})};
  };
  expect_outputs({{name,
                   1,
                   heads,
                   inputs(1, 2),
                   {floats({1, 2, 2}, {6, 6, 12, 9}), empty, floats({1, 1, 3, 1}, {6, 12, 0})}}});
  expect_errors({
      {name, 1, heads, inputs(2, 2), "element 5 of block_col_indices is 2"},
      {name, 1, heads, inputs(1, 3), "the layouts cover 2 blocks of 1"},
      {name, 1, heads, inputs(1, 4), "element 0 of key_total_sequence_lengths is 4"},
  });
}

}  // namespace
}  // namespace samebit::testing
