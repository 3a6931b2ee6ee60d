// The property tests of the cpu back end. SAMEBIT_SEEDS sets how many models of each family they
// run.

#include "selftest/generated_models.h"

#include <algorithm>

#include "base/system.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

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

INSTANTIATE_TEST_SUITE_P(Every, GeneratedModels,
                         ::testing::ValuesIn(diagnose::model_families().begin(),
                                             diagnose::model_families().end()),
                         [](const auto& test) {
                           std::string name(test.param.name);
                           std::ranges::replace(name, ' ', '_');
                           return name;
                         });

}  // namespace
}  // namespace samebit::testing
