#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(AttnLSTM, FeedsWhatItAttendedToIntoTheNextStep) {
  const std::string name = "com.microsoft.AttnLSTM";
  // With Relu throughout and these weights, i = o = 1 and f = 0, so h = x + attention.
  const Attributes cell = {{"activations", std::vector<std::string>{"Relu", "Relu", "Relu"}}};
  const auto inputs = [](float score_weight, const Tensor& lengths, const Tensor& layer) {
    return std::vector<Tensor>{floats({2, 1, 1}, {1, 2}),
                               floats({1, 4, 2}, {0, 0, 0, 0, 0, 0, 1, 1}),
                               floats({1, 4, 1}, {0, 0, 0, 0}),
                               floats({1, 8}, {1, 1, 0, 0, 0, 0, 0, 0}),
                               Tensor(),
                               Tensor(),
                               Tensor(),
                               Tensor(),
                               floats({1, 1, 1}, {-4}),
                               floats({1, 1, 1}, {1}),
                               floats({1, 1}, {score_weight}),
                               floats({1, 2, 1}, {4, 40}),
                               lengths,
                               layer};
  };
  const auto states = [](float second) { return floats({2, 1, 1, 1}, {1, second}); };
  expect_outputs({
      {name, 1, cell, inputs(0, {}, {}), {states(2 + 22)}},
      {name, 1, cell, inputs(0, int32s({1}, {1}), {}), {states(2 + 4)}},
      {name, 1, cell, inputs(0, {}, floats({1, 2, 1}, {3, 0.5F})), {states(2 + 3 + 11)}},
      // The scores are log(3) times tanh(0) and tanh(36), so the steps weigh 1/4 and 3/4.
      {name, 1, cell, inputs(1.0986123F, {}, {}), {states(2 + 31)}, 1e-6},
  });
  expect_errors({
      {name, 1, cell, inputs(0, int32s({1}, {3}), {}), "the memory of row 0 has 3 steps"},
      {name, 1, cell, inputs(0, {}, floats({1, 1, 1}, {1})), "AW has shape [1, 1, 1]"},
  });
}

}  // namespace
}  // namespace samebit::testing
