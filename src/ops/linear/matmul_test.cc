#include <cstdint>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

template <class T>
Tensor filled(const Shape& shape, T value) {
  return Tensor::of(shape, std::vector<T>(shape.element_count(), value));
}

TEST(MatMul, TreatsVectorsAndBatchesAsNumPyDoes) {
  const Tensor matrix = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor vector = floats({3}, {1, 10, 100});
  expect_outputs({
      {"MatMul",
       13,
       {},
       {matrix, floats({3, 2}, {1, 0, 0, 1, 1, 1})},
       {floats({2, 2}, {4, 5, 10, 11})}},
      {"MatMul", 1, {}, {matrix, vector}, {floats({2}, {321, 654})}},
      {"MatMul", 13, {}, {floats({2}, {1, 10}), matrix}, {floats({3}, {41, 52, 63})}},
      {"MatMul", 13, {}, {vector, vector}, {floats({}, {10101})}},
      {"MatMul",
       13,
       {},
       {floats({2, 1, 1, 2}, {1, 2, 3, 4}), floats({3, 2, 1}, {1, 0, 0, 1, 1, 1})},
       {floats({2, 3, 1, 1}, {1, 2, 3, 3, 4, 7})}},
      {"MatMul", 13, {}, {floats({2, 0}, {}), floats({0, 1}, {})}, {floats({2, 1}, {0, 0})}},
      {"MatMul", 13, {}, {floats({1, 0, 2}, {}), matrix}, {floats({1, 0, 3}, {})}},
      {"MatMul", 13, {}, {list({INT64_MAX - 9, 1}), list({1, 2})}, {int64s({}, {INT64_MAX - 7})}},
  });
}

TEST(MatMul, TakesItsTermsInFusedChainsOf256) {
  // After 2^24 the first chain loses each 1, while the second adds its own two exactly.
  std::vector<float> terms(258, 1);
  terms[0] = 0x1p24F;
  expect_outputs({
      {"MatMul",
       13,
       {},
       {floats({1, 258}, terms), filled({258, 1}, 1.0F)},
       {floats({1, 1}, {0x1p24F + 2})}},
      // 4097 * 4097 is 2^24 + 8193, which a float cannot hold.
      {"MatMul",
       13,
       {},
       {floats({1, 2}, {-0x1p24F, 4097}), floats({2, 1}, {1, 4097})},
       {floats({1, 1}, {8193})}},
  });
}

TEST(MatMul, NamesTheNodeTheShapesAndTheirOriginsWhenTheyDoNotFit) {
  Sketch sketch;
  const auto left = sketch.node("Relu", {sketch.input(filled({2, 3}, 1.0F))});
  const auto right = sketch.node("Sigmoid", {sketch.input(filled({4, 5}, 1.0F))});
  sketch.output(sketch.node("MatMul", {left, right}));
  for (const char* backend : {"reference", "cpu"}) {
    const std::string error =
        error_of([&] { session_for(sketch, {.backend = backend}).run(sketch.inputs()); });
    for (const char* part :
         {"MatMul", "cannot multiply [2, 3] by [4, 5]", "3 columns", "4 rows", "Relu", "Sigmoid"}) {
      EXPECT_TRUE(contains(error, part)) << backend;
    }
  }
}

TEST(Gemm, TransposesScalesAndBroadcasts) {
  const Tensor a = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor b = floats({3, 2}, {1, 0, 0, 1, 1, 1});
  expect_outputs({
      {"Gemm", 13, {}, {a, b}, {floats({2, 2}, {4, 5, 10, 11})}},
      {"Gemm", 13, {{"transA", 1}, {"transB", 1}}, {b, a}, {floats({2, 2}, {4, 10, 5, 11})}},
      {"Gemm",
       6,
       {{"broadcast", 1}},
       {a, b, floats({2}, {1, 2})},
       {floats({2, 2}, {5, 7, 11, 13})}},
      {"Gemm",
       13,
       {{"alpha", 2.0F}, {"beta", 0.5F}},
       {a, b, floats({2, 1}, {2, 4})},
       {floats({2, 2}, {9, 11, 22, 24})}},
      {"Gemm",
       13,
       {{"alpha", -1.0F}, {"beta", 0.0F}},
       {a, b, floats({}, {kNan})},
       {floats({2, 2}, {-4, -5, -10, -11})}},
      {"Gemm",
       13,
       {},
       {floats({1, 0}, {}), floats({0, 1}, {}), floats({}, {7})},
       {floats({1, 1}, {7})}},
      // alpha * dot is rounded before c is added, which a fused step would turn into 8193.
      {"Gemm",
       13,
       {{"alpha", 4097.0F}},
       {floats({1, 1}, {4097}), floats({1, 1}, {1}), floats({}, {-0x1p24F})},
       {floats({1, 1}, {8192})}},
  });
}

TEST(Gemm, IsExactForIntegersWithWholeFactors) {
  const Tensor one = int64s({1, 1}, {1});
  expect_outputs({
      {"Gemm",
       13,
       {{"alpha", 2.0F}, {"beta", -3.0F}},
       {int64s({1, 1}, {INT64_MAX / 2}), one, one},
       {int64s({1, 1}, {INT64_MAX - 4})}},
      {"Gemm", 13, {{"alpha", 0.5F}}, {int64s({1, 1}, {-7}), one, one}, {int64s({1, 1}, {-2})}},
  });
}

TEST(MatMulInteger, AccumulatesExactlyInThirtyTwoBits) {
  const auto product = [](std::int64_t depth) {
    return std::vector<Tensor>{filled<std::uint8_t>({1, depth}, 255),
                               filled<std::int8_t>({depth, 1}, 127)};
  };
  expect_outputs({
      {"MatMulInteger", 10, {}, product(64), {int32s({1, 1}, {2072640})}},
      // 255 * 127 * 70,000 - 2^32.
      {"MatMulInteger", 10, {}, product(70'000), {int32s({1, 1}, {-2028017296})}},
      {"MatMulInteger",
       10,
       {},
       {int8s({1, 1}, {-128}), uint8s({1, 1}, {0}), int8s({}, {127}), uint8s({1}, {255})},
       {int32s({1, 1}, {65025})}},
  });
}

TEST(MatMulInteger, TakesZeroPointsPerRowAndPerColumn) {
  const Tensor a = uint8s({2, 2}, {1, 2, 3, 4});
  const Tensor b = int8s({2, 2}, {1, 0, 0, 1});
  expect_outputs({
      {"MatMulInteger", 10, {}, {a, b, uint8s({2}, {1, 10})}, {int32s({2, 2}, {0, 1, -7, -6})}},
      {"MatMulInteger",
       10,
       {},
       {a, b, Tensor(), int8s({2}, {0, -1})},
       {int32s({2, 2}, {1, 5, 3, 11})}},
      {"MatMulInteger",
       10,
       {},
       {a.reshaped({2, 1, 2}), b.reshaped({2, 2, 1}), uint8s({2, 1, 1}, {0, 1}),
        int8s({2, 1, 1}, {0, -1})},
       {int32s({2, 1, 1}, {1, 8})}},
  });
}

TEST(MatrixProducts, RefuseShapesThatDoNotFit) {
  const Tensor wide = filled({2, 3}, 1.0F);
  const Tensor bytes = filled<std::uint8_t>({2, 2}, 1);
  expect_errors({
      {"MatMul", 13, {}, {floats({}, {1}), wide}, "neither may be a scalar"},
      {"MatMul",
       13,
       {},
       {filled({2, 1, 1}, 1.0F), filled({3, 1, 1}, 1.0F)},
       "the batch dimensions [2] and [3] do not broadcast"},
      {"Gemm", 13, {}, {filled({1, 2, 2}, 1.0F), wide}, "both must have rank 2"},
      {"Gemm",
       13,
       {{"transA", 1}},
       {wide, filled({3, 1}, 1.0F)},
       "[2, 3] transposed by [3, 1]: the first has 2 columns, but the second has 3 rows"},
      {"Gemm",
       13,
       {{"transB", 1}},
       {wide, wide, filled({1, 2, 2}, 1.0F)},
       "C has shape [1, 2, 2], which does not broadcast to the product's, [2, 2]"},
      {"MatMulInteger",
       10,
       {},
       {bytes, bytes, uint8s({3}, {1, 2, 3})},
       "a_zero_point has shape [3]"},
      {"MatMulInteger",
       10,
       {},
       {bytes, bytes, Tensor(), uint8s({2, 1}, {1, 2})},
       "one for each column of [2, 2]"},
      {"MatMulInteger",
       10,
       {},
       {bytes, bytes, int8s({}, {1})},
       "input 2 is int8, but must be uint8"},
  });
}

TEST(Gemm, TakesAVectorOrAStackFromOpset29) {
  const Tensor stack = floats({2, 2, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const Tensor pair = floats({2, 1}, {1, 10});
  expect_outputs({
      {"Gemm", 29, {{"transA", 1}}, {floats({2}, {3, 4}), pair}, {floats({1}, {43})}},
      {"Gemm",
       29,
       {{"transA", 1}},
       {stack, pair, floats({2, 1, 1}, {0, 100})},
       {floats({2, 3, 1}, {41, 52, 63, 207, 218, 229})}},
      {"Gemm",
       29,
       {{"transB", 1}},
       {stack, floats({1, 3}, {1, 0, 10})},
       {floats({2, 2, 1}, {31, 64, 97, 130})}},
  });
  expect_errors({
      {"Gemm", 29, {}, {floats({}, {1}), pair}, "the first must have rank 1 or more"},
      {"Gemm", 29, {}, {pair, stack}, "and the second rank 2"},
  });
}

TEST(Gemm, TakesAVectorAsOneRowBeforeOpset29) {
  const Tensor vector = floats({2}, {1, 10});
  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  expect_outputs({
      {"Gemm", 13, {}, {vector, square}, {floats({1, 2}, {31, 42})}},
      {"Gemm", 13, {{"transB", 1}}, {vector, square, vector}, {floats({1, 2}, {22, 53})}},
  });
  expect_errors({{"Gemm", 13, {{"transA", 1}}, {vector, square}, "both must have rank 2"}});
}

}  // namespace
}  // namespace samebit::testing
