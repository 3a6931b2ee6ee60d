#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kLstm = "com.microsoft.DynamicQuantizeLSTM";

/// With these activations and one step from an empty cell, h is o * (i * g).
const Attributes kLinear = {
    {"activations", std::vector<std::string>{"Affine", "Affine", "Affine"}}};

/// One hidden unit and two inputs. X has scale 1, so 0.75 becomes 1, and h has scale 2.
std::vector<Tensor> inputs(Tensor w_scale, Tensor w_zero_point) {
  return {floats({1, 1, 2}, {255, 0.75F}),
          Tensor::of<std::uint8_t>({1, 2, 4}, {1, 1, 1, 1, 2, 3, 4, 5}),
          Tensor::of<std::int8_t>({1, 1, 4}, {0, 0, 0, -1}),
          floats({1, 8}, {1, 0, 0, 0, 0, 0, 0, 2}),
          Tensor(),
          floats({1, 1, 1}, {510}),
          Tensor(),
          Tensor(),
          std::move(w_scale),
          std::move(w_zero_point),
          floats({1}, {0.5F}),
          Tensor::of<std::int8_t>({1}, {0})};
}

TEST(DynamicQuantizeLstm, QuantizesTheInputAndTheState) {
  const auto outputs = [](float hidden, float cell) {
    return std::vector{floats({1, 1, 1, 1}, {hidden}), floats({1, 1, 1}, {hidden}),
                       floats({1, 1, 1}, {cell})};
  };
  expect_outputs({
      // i = 2 + 1, o = 4, g = 8 - 255 + 2.
      {kLstm, 1, kLinear, inputs(floats({1}, {2}), Tensor::of<std::uint8_t>({1}, {1})),
       outputs(-2940, -735)},
      // i = 1 + 1, o = 258 * 2, g = 16 - 255 + 2.
      {kLstm, 1, kLinear,
       inputs(floats({1, 4}, {1, 2, 3, 4}), Tensor::of<std::uint8_t>({1, 4}, {1, 0, 1, 1})),
       outputs(-244584, -474)},
  });
}

TEST(DynamicQuantizeLstm, TakesNoScaleFromStepsAfterTheLongestSequence) {
  std::vector<Tensor> padded = inputs(floats({1}, {2}), Tensor::of<std::uint8_t>({1}, {1}));
  padded[0] = floats({2, 1, 2}, {255, 0.75F, 1e6F, 0});
  padded[4] = Tensor::of<std::int32_t>({1}, {1});
  expect_outputs({{kLstm, 1, kLinear, padded, {floats({2, 1, 1, 1}, {-2940, 0})}}});
}

TEST(DynamicQuantizeLstm, ChecksItsScalesAndZeroPoints) {
  const Tensor point = Tensor::of<std::uint8_t>({1}, {1});
  expect_errors({
      {kLstm, 1, {}, inputs(floats({1, 2}, {1, 2}), point), "W_scale has shape [1, 2]"},
      {kLstm, 1, {}, inputs(floats({1, 4}, {1, 2, 3, 4}), point), "W_zero_point has shape [1]"},
      {kLstm, 1, {}, inputs(floats({1}, {1}), Tensor()), "input 9 is required"},
  });
}

}  // namespace
}  // namespace samebit::testing
