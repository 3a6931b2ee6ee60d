#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Tensor line(const std::vector<float>& elements) {
  return floats({1, 1, std::ssize(elements)}, elements);
}

TEST(CausalConvWithState, ContinuesFromItsState) {
  const std::string name = "CausalConvWithState";
  const Tensor filter = line({100, 10, 1});
  expect_outputs({
      {name, 27, {}, {line({1, 2, 3}), filter}, {line({1, 12, 123}), line({2, 3})}},
      {name,
       27,
       {},
       {line({3}), filter, floats({1}, {0.5}), line({1, 2})},
       {line({123.5}), line({2, 3})}},
      {name,
       29,
       {{"dilation", 2}},
       {line({5}), filter, {}, line({1, 2, 3, 4})},
       {line({135}), line({2, 3, 4, 5})}},
      {name, 27, {}, {line({}), filter, {}, line({1, 2})}, {line({}), line({1, 2})}},
      {name,
       27,
       {{"activation", "silu"}},
       {line({1, 0}), line({1})},
       {line({0.7310586F, 0}), line({})},
       1e-6},
  });
  expect_errors({
      {name, 29, {{"dilation", 0}}, {filter, filter}, "'dilation' is 0, but must be at least 1"},
      {name, 27, {}, {filter, line({})}, "weight has shape [1, 1, 0]"},
      {name, 27, {}, {filter, filter, {}, filter}, "must have [1, 1, 2]"},
      {name, 27, {{"activation", "relu"}}, {filter, filter}, "must be one of none, silu, swish"},
  });
}

TEST(CausalConvWithState, TakesChannelsLastInItsMicrosoftForm) {
  const std::string name = "com.microsoft.CausalConvWithState";
  const std::vector<Tensor> inputs = {floats({1, 2, 2}, {1, 2, 3, 4}),
                                      floats({2, 1, 2}, {10, 1, 100, 1}),
                                      {},
                                      floats({1, 1, 2}, {5, 6})};
  expect_outputs({{name,
                   1,
                   {{"channels_last", 1}},
                   inputs,
                   {floats({1, 2, 2}, {51, 602, 13, 204}), floats({1, 1, 2}, {3, 4})}}});
  expect_errors({{name, 1, {{"ndim", 2}}, inputs, "'ndim' is 2"},
                 {name, 1, {}, inputs, "past_state has shape [1, 1, 2]"}});
}

TEST(VarlenCausalConvWithState, KeepsPackedSequencesApart) {
  const std::string name = "com.microsoft.VarlenCausalConvWithState";
  const auto starting = [](const std::vector<std::int32_t>& starts) {
    return std::vector<Tensor>{floats({3, 1}, {1, 2, 3}), floats({1, 1, 2}, {10, 1}),
                               int32s({3}, starts),       floats({1}, {0.5}),
                               floats({2, 1, 1}, {4, 5}), int32s({2}, {9, 1})};
  };
  const Attributes capturing = {{"state_update_capacity", 2}};
  expect_outputs({{name,
                   1,
                   capturing,
                   starting({0, 1, 3}),
                   {floats({3, 1}, {41.5, 52.5, 23.5}), floats({2, 1, 1}, {1, 3}),
                    floats({2, 2, 1}, {1, 0, 2, 0})}}});
  expect_errors({
      {name, 1, capturing, starting({0, 4, 3}), "must run from 0 to the 3 tokens"},
      {name, 1, {}, starting({0, 1, 3}), "capture_count must be given exactly if"},
  });
}

}  // namespace
}  // namespace samebit::testing
