// The property tests of the cpu back end: seeded models must give the reference back end's bits.
// SAMEBIT_SEEDS sets how many of each family they run. The families are the self-test's, which are
// frozen, and those in this file, which anybody may widen.

#include <algorithm>

#include "base/system.h"
#include "selftest/families/families.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using diagnose::Drawn;
using diagnose::Generator;
using diagnose::Length;

void draw_scaled_gemm(Generator& draw) {
  const Shape output{draw.length(90), draw.length(100)};
  const Length depth = draw.length(40);
  const Attributes attributes{{"alpha", draw.pick({1.0F, 0.3F})},
                              {"beta", draw.pick({0.7F, -1.0F})}};
  const std::vector inputs{draw.operand({output[0], depth}).name, draw.weights({depth, output[1]}),
                           draw.operand(draw.narrower(output)).name};
  draw.finish({draw.sketch().node("Gemm", inputs, attributes), output});
}

/// Some groups have more filters than one region has columns.
void draw_wide_groups(Generator& draw) {
  const Length groups = draw.between(2, 3);
  const Length channels = draw.between(9, 12);
  const Length filters = draw.one_in(3) ? draw.between(510, 540) : draw.between(1, 70);
  const Length length = draw.between(1, filters > 70 ? 12 : 170);
  const std::vector inputs{draw.operand({1, groups * channels, length + 1}).name,
                           draw.weights({groups * filters, channels, 2}),
                           draw.weights({groups * filters})};
  draw.finish(
      {draw.sketch().node("Conv", inputs, {{"group", groups}}), {1, groups * filters, length}});
}

void draw_integer_feed_forward(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape output{draw.length(160), draw.length(150)};
  const Length depth = draw.between(1, 9);
  const std::vector inputs{sketch.input(draw.bits(ElementType::kUInt8, {output[0], depth})),
                           sketch.constant(draw.bits(ElementType::kInt8, {depth, output[1]}))};
  const std::string floats =
      sketch.node("Cast", {sketch.node("MatMulInteger", inputs)}, {{"to", 1}});
  sketch.output(
      draw_activation(draw, {sketch.node("Mul", {floats, draw.scalar(1e-4F)}), output}).name);
}

/// Updates of values that later nodes, views or the caller may still need.
void draw_updates(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Length size = draw.between(1, 6);
  std::vector values{draw.operand({size, size}).name};
  const auto any = [&] {
    return values[draw.one_in(3) ? draw.between(0, std::ssize(values) - 1) : values.size() - 1];
  };
  for (Length count = draw.between(2, 8); count > 0; --count) {
    if (draw.one_in(3)) {
      const std::string op_type = draw.pick({"Neg", "Transpose", "Identity"});
      values.push_back(sketch.node(op_type, {any()}));
      continue;
    }
    Ints rows(size);
    std::ranges::generate(rows, [&] { return draw.between(0, size - 1); });
    const std::vector inputs{any(), sketch.constant(int64s({size, 1}, rows)),
                             draw.one_in(3) ? any() : draw.weights({size, size})};
    values.push_back(sketch.node("ScatterND", inputs, {{"reduction", "add"}}));
  }
  sketch.output(values.back());
  if (const std::string other = any(); other != values.back()) {
    sketch.output(other);
  }
}

std::vector<diagnose::ModelFamily> all_families() {
  std::vector<diagnose::ModelFamily> families = {
      {"scaled gemm", "gemm", draw_scaled_gemm},
      {"wide groups", "conv", draw_wide_groups},
      {"integer feed forward", "int8 gemm", draw_integer_feed_forward},
      {"updates", "definition", draw_updates},
  };
  std::ranges::copy(diagnose::model_families(), std::back_inserter(families));
  return families;
}

class GeneratedModels : public ::testing::TestWithParam<diagnose::ModelFamily> {};

TEST_P(GeneratedModels, GiveTheReferenceBitsOnEveryTargetAndThreadCount) {
  const int seeds = std::stoi(environment_variable("SAMEBIT_SEEDS").value_or("150"));
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    EXPECT_EQ(error_of([&] { run_everywhere(GetParam().generate(seed), {1, 2, 3}); }), "");
  }
}

TEST_P(GeneratedModels, GiveBackTheWeightsThatTheyHavePacked) {
  constexpr int kSeeds = 30;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Sketch sketch = GetParam().generate(seed);
    std::vector<std::string> names;
    for (const GraphValue& value : sketch.model().graph.values) {
      if (value.constant) {
        names.push_back(value.name);
      }
    }
    const auto weights_on = [&](const SessionOptions& options) {
      return fingerprint(session_for(sketch, options).run(sketch.inputs(), names));
    };
    const std::string expected = weights_on({.backend = "reference", .threads = 1});
    for (const std::string& target : targets()) {
      ASSERT_EQ(weights_on({.target = target, .threads = 1}), expected)
          << target << ", seed " << seed;
    }
  }
}

TEST_P(GeneratedModels, MostlyRunTheKernelThatTheyAreMeantToCheck) {
  constexpr int kSeeds = 20;
  int reached = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Sketch sketch = GetParam().generate(seed);
    Profile profile;
    session_for(sketch, {.threads = 1}).run(sketch.inputs(), {}, {.profile = &profile});
    reached += std::ranges::count(profile, GetParam().kernel, &ProfileEntry::kernel) > 0 ? 1 : 0;
  }
  EXPECT_GE(reached, kSeeds / 2);
}

INSTANTIATE_TEST_SUITE_P(Every, GeneratedModels, ::testing::ValuesIn(all_families()),
                         [](const auto& test) {
                           std::string name(test.param.name);
                           std::ranges::replace(name, ' ', '_');
                           return name;
                         });

}  // namespace
}  // namespace samebit::testing
