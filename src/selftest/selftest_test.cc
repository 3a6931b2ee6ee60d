#include "selftest/selftest.h"

#include <gtest/gtest.h>

#include "cuda/fusions.h"
#include "samebit/session.h"
#include "selftest/generated_models.h"

namespace samebit::diagnose {
namespace {

TEST(Selftest, FindsTheStandardFingerprintsForEveryFamilyOnEveryTarget) {
  const std::vector<SelftestResult> results = run_selftest([](std::string_view) {});
  EXPECT_EQ(results.size(),
            model_families().size() * (targets().size() + (cuda::has_gpu() ? 2 : 1)));
  for (const SelftestResult& result : results) {
    EXPECT_EQ(result.fingerprint, result.expected) << result.family << " on " << result.target;
  }
}

}  // namespace
}  // namespace samebit::diagnose
