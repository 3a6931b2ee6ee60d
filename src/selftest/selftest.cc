#include "selftest/selftest.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/float_mode.h"
#include "base/system.h"
#include "cuda/fusions.h"
#include "runtime/engine.h"
#include "runtime/environment.h"
#include "selftest/generated_models.h"

namespace samebit::diagnose {
namespace {

constexpr std::uint64_t kSeedsPerFamily = 24;

std::string fingerprint_of(const std::vector<Sketch>& sketches, SessionOptions options) {
  std::vector<Value> outputs;
  for (const Sketch& sketch : sketches) {
    options.threads = options.threads % 3 + 1;
    const Engine engine(sketch.model(), options);
    // A GPU replays a shape's later runs from a recording. Every third model takes that way.
    if (options.backend == "cuda" && options.threads == 1) {
      engine.run(sketch.inputs(), {}, {});
    }
    for (Value& output : engine.run(sketch.inputs(), {}, {.run_index = 0})) {
      outputs.push_back(std::move(output));
    }
  }
  return fingerprint(outputs);
}

SessionOptions options_for(const std::string& place) {
  return std::ranges::count(kBackendNames, place) == 0 ? SessionOptions{.target = place}
                                                       : SessionOptions{.backend = place};
}

std::vector<std::string> places_on_cpu() {
  std::vector<std::string> places = targets();
  places.insert(places.begin(), "reference");
  return places;
}

std::vector<SelftestResult> test_family(const ModelFamily& family,
                                        const std::vector<std::string>& places) {
  const StandardFloatMode mode;  // Drawing the inputs is arithmetic too.
  std::vector<Sketch> sketches;
  for (std::uint64_t seed = 0; seed < kSeedsPerFamily; ++seed) {
    sketches.push_back(family.generate(seed));
  }
  std::vector<SelftestResult> results;
  results.reserve(places.size());
  for (const std::string& place : places) {
    results.push_back({family.name, place == "reference" ? "definition" : family.kernel, place,
                       fingerprint_of(sketches, options_for(place)), family.fingerprint});
  }
  return results;
}

}  // namespace

std::vector<SelftestResult> run_selftest(FunctionRef<void(std::string_view)> starting) {
  const StandardFloatMode mode;
  // While this lives, the sessions need not start their threads again.
  const std::shared_ptr<const Environment> environment = Environment::shared();
  std::vector<std::string> places = places_on_cpu();
  // While this one lives, the other sessions need not start the GPU again.
  std::optional<Engine> on_gpu;
  if (cuda::has_gpu()) {
    on_gpu.emplace(model_families()[0].generate(0).model(), options_for("cuda"));
    places.emplace_back("cuda");
  }
  std::vector<SelftestResult> results(model_families().size() * places.size());
  const auto test = [&](std::int64_t index, int /*worker*/) {
    const ModelFamily& family = model_families()[index];
    starting(family.name);
    std::ranges::move(test_family(family, places), results.begin() + index * std::ssize(places));
  };
  ThreadTeam(available_cpus()).for_each(std::ssize(model_families()), test);
  return results;
}

std::vector<SelftestResult> run_selftest_family(std::size_t index) {
  return test_family(model_families()[index], places_on_cpu());
}

}  // namespace samebit::diagnose
