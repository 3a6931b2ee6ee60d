#include "diagnose/selftest.h"

#include <cstdint>

#include "base/float_mode.h"
#include "diagnose/generated_models.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

constexpr std::uint64_t kSeedsPerFamily = 24;

std::string fingerprint_of(const std::vector<Sketch>& sketches, SessionOptions options) {
  std::vector<Value> outputs;
  for (const Sketch& sketch : sketches) {
    options.threads = options.threads % 3 + 1;
    for (Value& output : Engine(sketch.model(), options).run(sketch.inputs(), {}, {})) {
      outputs.push_back(std::move(output));
    }
  }
  return fingerprint(outputs);
}

}  // namespace

std::vector<SelftestResult> run_selftest(FunctionRef<void(std::string_view)> starting) {
  const StandardFloatMode mode;  // Drawing the inputs is arithmetic too.
  std::vector<SelftestResult> results;
  for (const ModelFamily& family : model_families()) {
    starting(family.name);
    std::vector<Sketch> sketches;
    for (std::uint64_t seed = 0; seed < kSeedsPerFamily; ++seed) {
      sketches.push_back(family.generate(seed));
    }
    const std::string_view expected = family.fingerprint;
    results.push_back(
        {family.name, "reference", fingerprint_of(sketches, {.backend = "reference"}), expected});
    for (const std::string& target : targets()) {
      results.push_back(
          {family.name, target, fingerprint_of(sketches, {.target = target}), expected});
    }
  }
  return results;
}

}  // namespace samebit::diagnose
