#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kMatMul = "com.microsoft.FusedMatMul";
constexpr const char* kGemm = "com.microsoft.FusedGemm";
constexpr const char* kConv = "com.microsoft.FusedConv";

using Numbers = std::vector<float>;

TEST(FusedMatMul, TransposesAndScales) {
  const Tensor a = floats({2, 2}, {1, 2, 3, 4});
  const Tensor batch = floats({2, 2, 1}, {1, 2, 3, 4});
  const auto half = [](std::uint64_t bits) {
    return from_bits(ElementType::kFloat16, {1, 1}, {bits});
  };
  expect_outputs({
      {kMatMul, 1, {{"transA", 1}, {"alpha", 0.5F}}, {a, a}, {floats({2, 2}, {5, 7, 7, 10})}},
      {"com.microsoft.TransposeMatMul",
       1,
       {{"transA", 1}},
       {a, a},
       {floats({2, 2}, {10, 14, 14, 20})}},
      {kMatMul, 1, {{"transB", 1}}, {a, a}, {floats({2, 2}, {5, 11, 11, 25})}},
      {kMatMul, 1, {{"transA", 1}}, {floats({2}, {1, 1}), a}, {floats({2}, {4, 6})}},
      {kMatMul,
       1,
       {{"transBatchA", 1}},
       {batch, floats({2, 1, 1}, {1, 10})},
       {floats({2, 2, 1}, {1, 3, 20, 40})}},
      {kMatMul,
       1,
       {{"transBatchB", 1}, {"transB", 1}},
       {floats({2, 1, 1}, {1, 10}), batch},
       {floats({2, 1, 2}, {1, 3, 20, 40})}},
      {kMatMul, 1, {{"alpha", 2.0F}}, {doubles({1}, {3}), doubles({1}, {4})}, {doubles({}, {24})}},
      // 256 * 256 is beyond float16, but is not rounded before it is scaled to 256.
      {kMatMul, 1, {{"alpha", 0x1p-8F}}, {half(0x5C00), half(0x5C00)}, {half(0x5C00)}},
  });
}

TEST(FusedGemmAndConv, ApplyTheirActivationLast) {
  const Tensor x = floats({1, 1, 3}, {-2, 1, 4});
  const Tensor w = floats({1, 1, 1}, {2});
  const Tensor bias = floats({1}, {1});
  expect_outputs({
      {kGemm,
       1,
       {{"activation", "LeakyRelu"}, {"activation_alpha", 0.5F}, {"beta", 2.0F}},
       {floats({2, 1}, {-3, 1}), floats({1, 1}, {2}), bias},
       {floats({2, 1}, {-2, 4})}},
      {kGemm,
       1,
       {{"activation", "ScaledTanh"}, {"activation_alpha", 3.0F}, {"activation_beta", 0.5F}},
       {floats({1, 1}, {1}), floats({1, 1}, {2})},
       {floats({1, 1}, {2.284782F})},
       1e-6},
      {kConv,
       1,
       {{"activation", "HardSwish"}},
       {floats({1, 1, 2}, {0.75F, 2}), w},
       {floats({1, 1, 2}, {1.125F, 4})},
       1e-6},
      {kConv, 1, {}, {x, w, bias}, {floats({1, 1, 3}, {-3, 3, 9})}},
      {kConv,
       1,
       {{"activation", "Relu"}},
       {x, w, bias, floats({1, 1, 3}, {5, -5, 0})},
       {floats({1, 1, 3}, {2, 0, 9})}},
      {kConv,
       1,
       {{"activation", "Clip"}, {"activation_params", Numbers{0, 6}}, {"strides", Ints{2}}},
       {x, w},
       {floats({1, 1, 2}, {0, 6})}},
      {kConv,
       1,
       {{"activation", "LeakyRelu"}, {"activation_params", Numbers{0.25F}}},
       {x, w},
       {floats({1, 1, 3}, {-1, 2, 8})}},
  });
  expect_errors({
      {kConv, 1, {{"activation", "Gelu"}}, {x, w}, "attribute 'activation' is 'Gelu'"},
      {kConv, 1, {{"activation", "Clip"}}, {x, w}, "has 0 numbers, but Clip takes 2"},
      {kGemm, 1, {}, {x, w}, "the com.microsoft.FusedGemm node that makes 'v2': cannot multiply"},
  });
}

}  // namespace
}  // namespace samebit::testing
