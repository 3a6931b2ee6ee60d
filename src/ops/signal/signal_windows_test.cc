#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(SignalWindows, AreExactAtTheQuarterTurns) {
  const Tensor four = int64s({}, {4});
  expect_outputs({
      {"HannWindow", 17, {}, {four}, {floats({4}, {0, 0.5, 1, 0.5})}},
      {"HammingWindow", 17, {}, {four}, {floats({4}, {4.0F / 46, 25.0F / 46, 1, 25.0F / 46})}},
      {"BlackmanWindow", 17, {}, {four}, {floats({4}, {0, 0.34F, 1, 0.34F})}},
      {"HannWindow", 17, {{"periodic", 0}, {"output_datatype", 7}}, {list({3})}, {list({0, 1, 0})}},
      {"HannWindow",
       17,
       {{"output_datatype", 10}},
       {list({2})},
       {from_bits(ElementType::kFloat16, {2}, {0, 0x3C00})}},
      {"HannWindow", 17, {{"periodic", 0}}, {list({1})}, {floats({1}, {1})}},
  });
  expect_errors({{"HannWindow", 17, {}, {list({-1})}, "'size' is -1"}});
}

TEST(MelWeightMatrix, PlacesTrianglesOnWholeBins) {
  // 700 + hertz doubles at each step, so the corners are 0, 700 and 2100 Hz: bins 0, 2 and 6.
  std::vector<Tensor> inputs = {list({1}), list({12}), list({4500}), floats({}, {0}),
                                floats({}, {4900})};
  expect_outputs(
      {{"MelWeightMatrix", 17, {}, inputs, {floats({7, 1}, {0, 0.5, 1, 0.75, 0.5, 0.25, 0})}}});
  inputs[3] = floats({}, {5000});
  expect_errors({{"MelWeightMatrix", 17, {}, inputs, "must be finite, in order"}});
}

TEST(HammingWindow, HasOtherCoefficientsFromOpset29) {
  const Tensor four = int64s({}, {4});
  expect_outputs({
      {"HammingWindow", 28, {}, {four}, {floats({4}, {4.0F / 46, 25.0F / 46, 1, 25.0F / 46})}},
      {"HammingWindow", 29, {}, {four}, {floats({4}, {0.08, 0.54, 1, 0.54})}, 1e-7},
      {"HammingWindow", 29, {{"alpha", 3.0F}, {"beta", 2.0F}}, {four}, {floats({4}, {1, 3, 5, 3})}},
  });
}

}  // namespace
}  // namespace samebit::testing
