#include <cstdint>
#include <numeric>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// The numbers from 1 to `length`, as one channel. Max-pooling it shows where each window ends.
Tensor ramp(std::int64_t length) {
  std::vector<float> elements(length);
  std::iota(elements.begin(), elements.end(), 1.0F);
  return floats({1, 1, length}, elements);
}

OperatorCase window_ends(std::int64_t length, std::int64_t kernel, std::int64_t stride,
                         Attributes attributes, const std::vector<float>& ends) {
  attributes.set("kernel_shape", Ints{kernel});
  attributes.set("strides", Ints{stride});
  return {"MaxPool", 22, attributes, {ramp(length)}, {floats({1, 1, std::ssize(ends)}, ends)}};
}

TEST(Window, FollowsStridesDilationsAndPads) {
  expect_outputs({
      window_ends(6, 3, 2, {}, {3, 5}),
      window_ends(6, 2, 1, {{"dilations", Ints{3}}}, {4, 5, 6}),
      window_ends(4, 3, 1, {{"pads", Ints{2, 1}}}, {1, 2, 3, 4, 4}),
      window_ends(0, 3, 1, {}, {}),
  });
}

TEST(Window, SizesAutomaticPaddingFromTheDilatedKernel) {
  expect_outputs({
      window_ends(4, 2, 1, {{"auto_pad", "SAME_UPPER"}}, {2, 3, 4, 4}),
      window_ends(4, 2, 1, {{"auto_pad", "SAME_LOWER"}}, {1, 2, 3, 4}),
      window_ends(5, 2, 1, {{"auto_pad", "SAME_UPPER"}, {"dilations", Ints{3}}}, {3, 4, 5, 3, 4}),
      window_ends(6, 1, 4, {{"auto_pad", "SAME_LOWER"}}, {1, 5}),
      window_ends(0, 3, 2, {{"auto_pad", "SAME_UPPER"}}, {}),
      window_ends(5, 2, 2, {{"auto_pad", "VALID"}, {"ceil_mode", 1}}, {2, 4}),
  });
}

TEST(Window, AddsAPartialWindowInCeilModeOnlyIfItStartsOnTheInput) {
  expect_outputs({
      window_ends(5, 2, 2, {{"ceil_mode", 1}}, {2, 4, 5}),
      window_ends(4, 2, 2, {{"ceil_mode", 1}, {"pads", Ints{0, 1}}}, {2, 4}),
      window_ends(2, 1, 2, {{"ceil_mode", 1}}, {1}),
      window_ends(2, 3, 2, {{"ceil_mode", 1}}, {2}),
  });
}

TEST(Window, RefusesWhatDoesNotFit) {
  const auto refusal = [](const char* name, Attribute value, const char* message) -> ErrorCase {
    Attributes attributes = {{"kernel_shape", Ints{2}}};
    attributes.set(name, std::move(value));
    return {"MaxPool", 22, attributes, {ramp(3)}, message};
  };
  expect_errors({
      refusal("strides", Ints{0}, "attribute 'strides' is [0], but its values must lie between 1"),
      refusal("pads", Ints{0, -1}, "attribute 'pads' is [0, -1]"),
      refusal("dilations", Ints{INT64_MAX}, "must lie between 1 and 2147483647"),
      refusal("pads", Ints{1}, "an input of shape [1, 1, 3] needs 2 values"),
      refusal("strides", Ints{1, 1}, "attribute 'strides' is [1, 1]"),
      refusal("kernel_shape", Ints{1, 1}, "a kernel of shape [1, 1] needs one of rank 4"),
      refusal("dilations", Ints{4}, "along axis 2 the window spans 5, but there are only 3"),
      refusal("auto_pad", "SAME", "attribute 'auto_pad' is 'SAME'"),
  });
}

}  // namespace
}  // namespace samebit::testing
