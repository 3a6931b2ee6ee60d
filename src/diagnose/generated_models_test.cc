// The property tests of the cpu back end. SAMEBIT_SEEDS sets how many models of each family they
// run.

#include "diagnose/generated_models.h"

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
