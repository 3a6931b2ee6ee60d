#include <cstdint>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor line(const std::vector<float>& elements) {
  return floats({1, 1, std::ssize(elements)}, elements);
}

TEST(ConvTranspose, PlacesItsOutputByEachAttribute) {
  const auto spread = [](Attributes attributes, const std::vector<float>& output) -> OperatorCase {
    attributes.set("strides", Ints{2});
    return {"ConvTranspose", 22, attributes, {line({1, 10}), line({1, 2, 3})}, {line(output)}};
  };
  expect_outputs({
      spread({}, {1, 2, 13, 20, 30}),
      spread({{"pads", Ints{1, 2}}}, {2, 13}),
      spread({{"pads", Ints{1, 0}}, {"output_padding", Ints{1}}}, {2, 13, 20, 30, 0}),
      spread({{"dilations", Ints{2}}}, {1, 0, 12, 0, 23, 0, 30}),
      spread({{"auto_pad", "SAME_UPPER"}}, {1, 2, 13, 20}),
      spread({{"auto_pad", "SAME_LOWER"}}, {2, 13, 20, 30}),
      spread({{"output_shape", Ints{4}}}, {2, 13, 20, 30}),
      spread({{"output_shape", Ints{1, 1, 6}}}, {1, 2, 13, 20, 30, 0}),
  });
}

TEST(ConvTranspose, SumsChannelsThenTapsThenTheBias) {
  // At the middle output, the first tap's channels cancel before the second tap's 1 is added.
  const Tensor input = floats({1, 2, 2}, {1, 0x1p24F, 0, -0x1p24F});
  expect_outputs({
      {"ConvTranspose",
       22,
       {},
       {input, floats({2, 1, 2}, {1, 1, 1, 1}), floats({1}, {0.5})},
       {line({1.5, 1.5, 0.5})}},
      {"ConvTranspose",
       11,
       {{"group", 2}},
       {doubles({1, 2, 1, 1}, {1, 10}), doubles({2, 2, 1, 1}, {1, 2, 3, 4})},
       {doubles({1, 4, 1, 1}, {1, 2, 30, 40})}},
      {"ConvTranspose",
       22,
       {},
       {floats({1, 0, 1}, {}), floats({0, 1, 2}, {}), floats({1}, {3})},
       {line({3, 3})}},
  });
}

TEST(Col2Im, AddsOverlappingBlocks) {
  const auto bytes = Tensor::of<std::uint8_t>;
  expect_outputs({
      {"Col2Im",
       18,
       {},
       {counting({1, 2, 2}), list({1, 3}), list({1, 2})},
       {floats({1, 1, 1, 3}, {1, 5, 4})}},
      {"Col2Im",
       18,
       {{"pads", Ints{1, 0}}, {"strides", Ints{2}}},
       {counting({1, 2, 2}), list({4}), list({2})},
       {line({3, 2, 4, 0})}},
      {"Col2Im",
       18,
       {},
       {bytes({1, 2, 2}, {1, 200, 100, 4}), list({3}), list({2})},
       {bytes({1, 1, 3}, {1, 44, 4})}},
  });
}

TEST(MaxUnpool, PutsValuesAtTheirIndicesInTheOutput) {
  const Attributes pairs = {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}};
  const Tensor indices = int64s({1, 2, 1}, {1, 2});
  expect_outputs({
      {"MaxUnpool", 22, pairs, {counting({1, 2, 1}), indices}, {floats({1, 2, 2}, {0, 1, 2, 0})}},
      {"MaxUnpool",
       9,
       pairs,
       {counting({1, 2, 1}), indices, list({1, 2, 3})},
       {floats({1, 2, 3}, {0, 1, 2, 0, 0, 0})}},
      // What MaxPool with ceil_mode makes of three elements.
      {"MaxUnpool",
       22,
       pairs,
       {line({5, 7}), int64s({1, 1, 2}, {0, 2}), list({1, 1, 3})},
       {line({5, 0, 7})}},
  });
}

TEST(TransposedWindows, RefuseWhatDoesNotFit) {
  const Tensor one = line({1});
  const Attributes kernel = {{"kernel_shape", Ints{2}}};
  expect_errors({
      {"ConvTranspose", 22, {}, {one, counting({2, 1, 1})}, "has 1 channels, but the weights"},
      {"ConvTranspose", 22, {{"group", 2}}, {one, one}, "do not divide into 2 groups"},
      {"ConvTranspose", 22, {{"pads", Ints{1, 1}}}, {one, one}, "the pads remove 2 elements"},
      {"ConvTranspose", 22, {}, {one, one, counting({2})}, "the bias has shape [2]"},
      {"Col2Im", 18, {}, {one, list({3}), list({2})}, "a multiple of 2, 2]"},
      {"MaxUnpool", 22, kernel, {one, int64s({1, 1, 1}, {2})}, "index 2 is out of range"},
      {"MaxUnpool",
       22,
       kernel,
       {one, int64s({1, 1, 1}, {0}), list({1, 1})},
       "the input has rank 3"},
  });
}

}  // namespace
}  // namespace samebit::testing
