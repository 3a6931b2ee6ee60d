#include <algorithm>
#include <cmath>
#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kSkip = "com.microsoft.SkipLayerNormalization";
constexpr const char* kSimplified = "com.microsoft.SkipSimplifiedLayerNormalization";
constexpr const char* kEmbed = "com.microsoft.EmbedLayerNormalization";

Tensor pair(float first, float second) {
  return floats({2}, {first, second});
}

Tensor row(float first, float second) {
  return floats({1, 1, 2}, {first, second});
}

TEST(SkipLayerNormalization, GivesItsStatisticsAndThenTheSum) {
  const auto statistic = [](float value) { return floats({1, 1, 1}, {value}); };
  const Tensor skip = floats({1, 2}, {1, 2});
  expect_outputs({
      {kSkip,
       1,
       {},
       {row(0, 1), skip, pair(2, 3), pair(10, 20), pair(0, 2)},
       {row(8, 23), statistic(3), statistic(0.5), row(1, 5)}},
      {kSkip, 1, {}, {row(0, 1), skip, pair(2, 3)}, {row(-2, 3)}},
      {kSkip, 1, {}, {row(0, 1), skip, pair(2, 3), Tensor(), pair(4, 0)}, {row(2, -3)}},
      {kSimplified,
       1,
       {},
       {row(0, 1), skip, pair(2, 3), pair(-5, 1)},
       {row(-2, 3), statistic(0), statistic(0.25), row(-4, 4)}},
      {kSimplified, 1, {}, {floats({0, 2}, {}), skip, pair(2, 3)}, {floats({0, 2}, {})}},
  });
}

TEST(SkipLayerNormalization, HasTheBitsOfTheNodesThatItStandsFor) {
  Sketch sketch(23);
  float angle = 0;
  const auto noise = [&](const Shape& shape) {
    Tensor tensor(ElementType::kFloat32, shape);
    std::ranges::generate(tensor.elements<float>(), [&] { return std::sin(angle += 1.7F); });
    return sketch.input(tensor);
  };
  const std::string x = noise({2, 3, 70});
  const std::string skip = noise({2, 3, 70});
  const std::string gamma = noise({70});
  const std::string beta = noise({70});
  const std::string bias = noise({70});
  const std::string sum = sketch.node("Add", {sketch.node("Add", {x, bias}), skip});
  const Attributes epsilon = {{"epsilon", 1e-5F}};
  sketch.output(sketch.node(kSkip, {x, skip, gamma, beta, bias}, epsilon));
  sketch.output(sketch.node("LayerNormalization", {sum, gamma, beta}));
  sketch.output(sketch.node(kSimplified, {x, skip, gamma, bias}, epsilon));
  sketch.output(sketch.node("RMSNormalization", {sum, gamma}));
  const std::vector<Value> results = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(results[0].tensor(), results[1].tensor()));
  EXPECT_TRUE(same_tensor(results[2].tensor(), results[3].tensor()));
}

TEST(EmbedLayerNormalization, AddsThreeEmbeddingsAndCountsTheMask) {
  const Tensor words = floats({2, 2}, {0, 2, 6, 0});
  const Tensor positions = floats({2, 2}, {0, 0, 0, 2});
  const Tensor segments = floats({2, 2}, {0, 0, 8, 0});
  const Tensor ids = int32s({1, 2}, {1, 0});
  const Tensor zero_one = int32s({1, 2}, {0, 1});
  const auto rows = [](const std::vector<float>& elements) { return floats({1, 2, 2}, elements); };
  expect_outputs({
      {kEmbed,
       1,
       {},
       {ids, zero_one, words, positions, segments, pair(2, 3), pair(10, 20), ids},
       {rows({12, 17, 12, 17}), int32s({1}, {1}), rows({6, 0, 8, 4})}},
      {kEmbed,
       1,
       {},
       {ids, Tensor(), words, positions, Tensor(), pair(2, 3), pair(10, 20), Tensor(), ids},
       {rows({12, 17, 8, 23}), int32s({1}, {0}), rows({6, 2, 0, 2})}},
  });
}

TEST(FusedNormalization, RefusesShapesAndIdsThatDoNotFit) {
  const Tensor two = pair(1, 1);
  const Tensor table = floats({1, 2}, {1, 2});
  const Tensor id = int32s({1, 1}, {0});
  const Tensor none;
  expect_errors({
      {kSkip, 1, {}, {table, row(0, 0), two}, "'skip' has shape [1, 1, 2]"},
      {kSkip, 1, {}, {table, table, two, table}, "'beta' has shape [1, 2], but must have [2]"},
      {kSimplified, 1, {}, {table, table, two, table}, "'bias' has shape [1, 2]"},
      {kEmbed,
       1,
       {},
       {int32s({1, 1}, {-1}), none, table, table, none, two, two},
       "word -1 is out of range"},
      {kEmbed,
       1,
       {},
       {int32s({1, 2}, {0, 0}), none, table, table, none, two, two},
       "position 1 is out of range for an embedding of 1 rows"},
      {kEmbed, 1, {}, {id, id, table, table, none, two, two}, "must be given together"},
      {kEmbed, 1, {}, {id, none, table, two, none, two, two}, "must have rows of 2"},
  });
}

TEST(QEmbedLayerNormalization, DequantizesEachTableWithItsOwnScale) {
  const std::string name = "com.microsoft.QEmbedLayerNormalization";
  const auto scale = [](float number) { return floats({}, {number}); };
  const auto zero = [](std::uint8_t number) { return uint8s({}, {number}); };
  // The word is (4, 0) and the position (0, 2), so their sum is standardised to (1, -1).
  std::vector<Tensor> inputs = {int32s({1, 1}, {1}),
                                Tensor(),
                                uint8s({2, 2}, {0, 0, 3, 1}),
                                uint8s({1, 2}, {4, 8}),
                                Tensor(),
                                uint8s({2}, {3, 4}),
                                uint8s({2}, {0, 9}),
                                int32s({1, 1}, {1}),
                                scale(2),
                                scale(0.5F),
                                Tensor(),
                                scale(3),
                                scale(10),
                                zero(1),
                                zero(4),
                                Tensor(),
                                zero(2),
                                zero(1)};
  expect_outputs({{name, 1, {}, inputs, {floats({1, 1, 2}, {-7, 74}), int32s({1}, {1})}}});
  inputs[8] = floats({2}, {1, 1});
  expect_errors({{name, 1, {}, inputs, "'scale'"}});
}

}  // namespace
}  // namespace samebit::testing
