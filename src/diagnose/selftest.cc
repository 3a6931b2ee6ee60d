#include "diagnose/selftest.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/float_mode.h"
#include "diagnose/generated_models.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

constexpr std::uint64_t kSeedsPerFamily = 24;

struct Standard {
  std::string_view family;
  std::string_view fingerprint;
};

// Over the outputs of all of a family's models, as the reference back end gives them. A new or
// changed family is recorded from the "reference" rows of `samebit selftest --json`. Any other
// change here is a change of output bits, and so of the numerics version.
constexpr std::array kStandards = {
    Standard{"matmul", "cdbd3bff46bb5526614b1771605c0f17"},
    Standard{"single row", "7fbce5cff0b21dd50ef33c6d6a6f6dd2"},
    Standard{"batched matmul", "f6381cf6458f33373e6dcca40774ba17"},
    Standard{"gemm", "e8a548daff33cb3879b5271af0b9d7fd"},
    Standard{"integer matmul", "d99f4ffce327fe6730eff59d2b7f5102"},
    Standard{"dynamic quantization", "254066e83201d3a4f6df06534e754306"},
    Standard{"general conv", "7974a5ebc43f9c631f2ff444246d11e0"},
    Standard{"pointwise conv", "fcb8eb9d5c2222842975ce3374a2c9d2"},
    Standard{"depthwise conv", "8dd5cc2b62eebcda410023615d5ceb9a"},
    Standard{"pool", "44234db5e5cc05d5a4e4ca93ec577668"},
    Standard{"lstm", "bf82ad7fea56db35a84ef44c4afea7cb"},
    Standard{"softmax", "8e576928735fdff18d61cfac1c436e1d"},
    Standard{"layer normalization", "5690b4b0d5be093787a6671664f718de"},
    Standard{"spelled out normalization", "5e70b1083078f586d64fb4bb02304e02"},
    Standard{"sum", "4f9da11951525f874777273c90209f89"},
    Standard{"elementwise chain", "d8cbdde2cc08062b3eb7d8a4a5827f48"},
    Standard{"math functions", "a241e5d15a24bb728733cf7fb5acedaa"},
    Standard{"attention", "cea9a69fcc2c8de2120ae784ec737dd6"},
    Standard{"residual network", "a0135584a27df44e32c8dc26dcafa936"},
};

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
    const auto* const standard = std::ranges::find(kStandards, family.name, &Standard::family);
    const std::string_view expected = standard == kStandards.end() ? "" : standard->fingerprint;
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
