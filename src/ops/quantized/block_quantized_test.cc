#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kGather = "com.microsoft.GatherBlockQuantized";
constexpr const char* kBnb4 = "com.microsoft.MatMulBnb4";

TEST(GatherBlockQuantized, DequantizesWhatItGathers) {
  const Tensor scales = floats({2, 1}, {1, 10});
  const Tensor signed_data = from_bits(ElementType::kInt4, {2, 2}, {1, 0xF, 0x8, 7});
  const Tensor packed = uint8s({2, 1}, {0x21, 0xF0});
  const Tensor column = from_bits(ElementType::kUInt4, {17, 1}, std::vector<std::uint64_t>(17, 3));
  expect_outputs({
      {kGather, 1, {}, {signed_data, list({-1, 0}), scales}, {floats({2, 2}, {-80, 70, 1, -1})}},
      {kGather,
       1,
       {{"gather_axis", 1}},
       {signed_data, int64s({}, {1}), scales, from_bits(ElementType::kInt4, {2, 1}, {0xE, 1})},
       {floats({2}, {1, 60})}},
      {kGather,
       1,
       {{"quantize_axis", 0}, {"block_size", 16}},
       {column, list({15, 16}), scales},
       {floats({2, 1}, {3, 30})}},
      {kGather, 1, {}, {packed, list({1}), scales}, {floats({1, 2}, {-80, 70})}},
      {kGather,
       1,
       {},
       {packed, list({1, 0}), scales, uint8s({2, 1}, {1, 2})},
       {floats({2, 2}, {-20, 130, 0, 1})}},
      {kGather, 1, {{"bits", 2}}, {packed, list({0}), scales}, {floats({1, 4}, {-1, -2, 0, -2})}},
      {kGather, 1, {{"bits", 8}}, {packed, list({1}), scales}, {floats({1, 1}, {1120})}},
      {kGather,
       1,
       {{"block_size", 0}},
       {from_bits(ElementType::kFloat8E4M3FN, {2, 1}, {0x38, 0xC0}), list({1}),
        floats({1, 1}, {3})},
       {floats({1, 1}, {-6})}},
      {kGather, 1, {}, {packed, list({}), scales}, {floats({0, 2}, {})}},
      {kGather, 1, {}, {packed, list({2, 1, -3}), scales}, {floats({3, 2}, {0, 0, -80, 70, 0, 0})}},
  });
  expect_errors({
      {kGather, 1, {}, {packed, list({0}), floats({1, 1}, {1})}, "the scales have shape [1, 1]"},
      {kGather,
       1,
       {},
       {packed, list({0}), scales, uint8s({1}, {0})},
       "the zero points have shape [1]"},
      {kGather, 1, {{"block_size", 0}}, {packed, list({0}), scales}, "'block_size' is 0"},
  });
}

TEST(MatMulBnb4, LooksItsWeightsUpInACodeBook) {
  const auto format = [](std::int64_t code_book, std::int64_t transposed = 1) {
    return Attributes{
        {"K", 2}, {"N", 2}, {"block_size", 16}, {"quant_type", code_book}, {"transB", transposed}};
  };
  const Tensor a = floats({1, 2}, {1, 10});
  const Tensor four = floats({1}, {4});
  const Tensor fp4 = uint8s({2}, {0x35, 0xB7});  // 1, 0.5, -1, 0.25.
  expect_outputs({
      {kBnb4, 1, format(0), {a, fp4, four}, {floats({1, 2}, {24, 6})}},
      {kBnb4, 1, format(0, 0), {a, fp4, four}, {floats({1, 2}, {-36, 12})}},
      {kBnb4, 1, format(1), {a, uint8s({2}, {0x0F, 0xF7}), four}, {floats({1, 2}, {36, 4})}},
  });
  expect_errors({
      {kBnb4, 1, format(2), {a, fp4, four}, "'quant_type' is 2"},
      {kBnb4,
       1,
       format(0),
       {a, uint8s({1}, {0}), four},
       "B has shape [1], but weights of shape [2, 2] need [2]"},
      {kBnb4, 1, format(0), {a, fp4, a}, "absmax has shape [1, 2]"},
  });
}

}  // namespace
}  // namespace samebit::testing
