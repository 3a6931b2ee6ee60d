#include "numerics/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "numerics/cast.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::int64_t kCount = 20'000;
constexpr auto kFloat64 = static_cast<std::int64_t>(ElementType::kFloat64);

Tensor filled(const Shape& shape, float value) {
  return floats(shape, std::vector<float>(shape.element_count(), value));
}

/// The output of one node, which all back ends and thread counts agree on.
Tensor sample(const char* op_type, Attributes attributes, const std::vector<Tensor>& inputs = {}) {
  Sketch sketch(22);
  std::vector<std::string> names;
  for (const Tensor& input : inputs) {
    names.push_back(sketch.constant(input));
  }
  sketch.output(sketch.node(op_type, names, std::move(attributes)));
  return run_everywhere(sketch, {1, 3})[0].tensor();
}

std::vector<double> sorted(const Tensor& tensor) {
  const Tensor wide = numerics::cast(tensor, ElementType::kFloat64);
  std::vector<double> values(wide.elements<double>().begin(), wide.elements<double>().end());
  std::ranges::sort(values);
  return values;
}

/// Kolmogorov and Smirnov's test, at a level of 0.001.
void expect_distribution(const Tensor& tensor, double (*cumulative)(double)) {
  const std::vector<double> values = sorted(tensor);
  ASSERT_EQ(values.size(), kCount);
  double distance = 0;
  for (std::int64_t index = 0; index < kCount; ++index) {
    const double share = (static_cast<double>(index) + 0.5) / kCount;
    distance = std::max(distance, std::abs(cumulative(values[index]) - share));
  }
  EXPECT_LT(distance, 1.95 / std::sqrt(kCount));
}

TEST(Random, UniformAndNormalNumbersFollowTheirDistributions) {
  const Ints shape = {kCount};
  const Tensor like = filled({kCount}, 0);
  expect_distribution(sample("RandomUniform", {{"shape", shape}, {"low", -1.0F}, {"high", 3.0F}}),
                      [](double x) { return (x + 1) / 4; });
  expect_distribution(sample("RandomUniformLike", {{"seed", 1.0F}}, {like}),
                      [](double x) { return x; });
  expect_distribution(sample("RandomNormal", {{"shape", shape}, {"mean", 5.0F}, {"scale", 2.0F}}),
                      [](double x) { return std::erfc((5 - x) / 2 / std::numbers::sqrt2) / 2; });
  expect_distribution(sample("RandomNormalLike", {{"seed", 1.0F}}, {like}),
                      [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
}

TEST(Random, UniformNumbersNeverRoundUpToTheOpenEnd) {
  const Tensor like = numerics::cast(filled({kCount}, 0), ElementType::kBFloat16);
  const Tensor numbers = sample("RandomUniformLike", {}, {like});
  EXPECT_EQ(numbers.type(), ElementType::kBFloat16);
  EXPECT_EQ(sorted(numbers).back(), 1 - 0x1p-8);
}

TEST(Random, BernoulliAndMultinomialFollowTheirChances) {
  // No standard deviation here is above 62.
  const std::vector<double> coins = sorted(sample("Bernoulli", {}, {filled({kCount}, 0.25)}));
  EXPECT_NEAR(std::ranges::count(coins, 1), kCount * 0.25, 250);
  EXPECT_NEAR(std::ranges::count(coins, 0), kCount * 0.75, 250);
  const Tensor scores = doubles({1, 4}, {-kInfinity, 1000, 1000 + std::log(3.0), -kInfinity});
  const std::vector<double> classes =
      sorted(sample("Multinomial", {{"sample_size", kCount}}, {scores}));
  EXPECT_NEAR(std::ranges::count(classes, 1), kCount * 0.25, 250);
  EXPECT_EQ(classes.front(), 1);
  EXPECT_EQ(classes.back(), 2);
}

TEST(Random, CertainOutcomesHaveTheRightTypeAndShape) {
  const Tensor certain = floats({2, 2}, {-kInfinity, 0, 0, -kInfinity});
  const Tensor text = Tensor::of<std::string>({1}, {"a"});
  expect_outputs({
      {"Bernoulli",
       15,
       {{"dtype", 9}},
       {floats({2}, {0, 1})},
       {Tensor::of<bool>({2}, {false, true})}},
      {"Multinomial", 7, {}, {certain}, {Tensor::of<std::int32_t>({2, 1}, {1, 0})}},
      {"Multinomial",
       22,
       {{"dtype", 7}, {"sample_size", 2}},
       {certain},
       {int64s({2, 2}, {1, 1, 0, 0})}},
      {"Multinomial", 22, {{"dtype", 7}}, {floats({0, 2}, {})}, {int64s({0, 1}, {})}},
      {"RandomNormalLike",
       1,
       {{"dtype", kFloat64}, {"scale", 0.0F}, {"mean", 2.0F}},
       {text},
       {doubles({1}, {2})}},
      {"RandomUniform", 1, {{"shape", Ints{}}, {"low", 1.0F}}, {}, {floats({}, {1})}},
      {"RandomUniform", 1, {{"shape", Ints{2, 0}}}, {}, {floats({2, 0}, {})}},
  });
}

bool differ(const Value& first, const Value& second) {
  return !same_tensor(first.tensor(), second.tensor());
}

TEST(Random, NumbersDependOnTheNodeTheRunAndTheSeedAndAreNeverFolded) {
  Sketch sketch;
  const std::string like = sketch.constant(filled({4}, 0));
  for (const Attributes& attributes : {Attributes(), {{"seed", 7.0F}}, Attributes()}) {
    sketch.output(sketch.node("Neg", {sketch.node("RandomUniformLike", {like}, attributes)}));
  }
  for (const char* backend : {"reference", "cpu"}) {
    const Session session = session_for(sketch, {.backend = backend, .threads = 1});
    const std::vector<Value> first = session.run({});
    const std::vector<Value> second = session.run({});
    EXPECT_TRUE(differ(first[0], first[2]));
    EXPECT_TRUE(differ(first[0], second[0]));
    EXPECT_TRUE(differ(first[1], second[1]));
    EXPECT_EQ(fingerprint(session.run({}, {}, {.run_index = 0})), fingerprint(first));
    EXPECT_EQ(fingerprint(session.run({}, {}, {.run_index = 1})), fingerprint(second));
    const std::vector<Value> reseeded =
        session_for(sketch, {.backend = backend, .threads = 1, .seed = 1}).run({});
    EXPECT_TRUE(differ(first[0], reseeded[0]));
    EXPECT_FALSE(differ(first[1], reseeded[1]));
  }
}

// These two follow the section on random numbers in docs/numerics.md.

std::uint64_t within(std::uint64_t place, std::uint64_t index) {
  std::uint64_t z = place + (index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

std::array<std::uint64_t, 2> draw(std::uint64_t a, std::uint64_t b, std::uint64_t key) {
  const auto word = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto words = numerics::philox({word(a), word(a >> 32), word(b), word(b >> 32)}, key);
  return {words[0] + (std::uint64_t{words[1]} << 32), words[2] + (std::uint64_t{words[3]} << 32)};
}

TEST(Random, NumbersAreThoseThatTheContractDescribes) {
  const auto fraction = [](std::uint64_t bits) { return std::ldexp(bits >> 11, -53); };
  const Attributes three = {{"shape", Ints{3}}, {"dtype", kFloat64}};
  Attributes seeded = three;
  seeded.set("seed", 1.0F);
  Sketch branch(Sketch::kDefaultOpset, "branch");
  branch.output(branch.node("RandomUniform", {}, three));
  Sketch sketch;
  sketch.output(sketch.node("RandomUniform", {}, three));
  sketch.output(sketch.node("RandomNormal", {}, seeded));
  sketch.output(
      sketch.node("If", {sketch.constant(Tensor::of<bool>({}, {false}))},
                  {{"then_branch", branch.subgraph()}, {"else_branch", branch.subgraph()}}));
  const std::uint64_t place_in_else = within(within(within(within(0, 2), 1), 0), 0);
  for (const char* backend : {"reference", "cpu"}) {
    const std::vector<Value> results =
        session_for(sketch, {.backend = backend, .threads = 1, .seed = 9})
            .run({}, {}, {.run_index = 5});
    for (std::uint64_t index = 0; index < 3; ++index) {
      const auto result = [&](std::size_t output) {
        return results[output].tensor().elements<double>()[index];
      };
      EXPECT_EQ(result(0), fraction(draw(index, 0, draw(within(0, 0), 5, 9)[0])[0]));
      const auto [u, v] = draw(index, 0, draw(within(0, 1), 5, 0x3F800000)[0]);
      const double radius = std::sqrt(-2 * std::log(1 - fraction(u)));
      EXPECT_NEAR(result(1), radius * std::cos(2 * std::numbers::pi * fraction(v)), 1e-14);
      EXPECT_EQ(result(2), fraction(draw(index, 0, draw(place_in_else, 5, 9)[0])[0]));
    }
  }
}

TEST(Random, RefusesWhatItCannotRun) {
  expect_errors({
      {"RandomUniform", 22, {}, {}, "attribute 'shape' is required"},
      {"RandomNormal", 22, {{"shape", Ints{-1}}}, {}, "[-1]"},
      {"RandomNormalLike", 22, {}, {list({1})}, "input 0 is int64, but must be"},
      {"Multinomial", 22, {{"sample_size", -1}}, {filled({1, 1}, 0)}, "'sample_size' is -1"},
      {"Multinomial", 22, {}, {filled({1}, 0)}, "must have rank 2"},
      {"Multinomial", 22, {}, {filled({1, 2}, kNan)}, "row 0 is no distribution"},
      {"Multinomial", 22, {}, {filled({1, 0}, 0)}, "the largest of its 0 scores is -inf"},
  });
}

}  // namespace
}  // namespace samebit::testing
