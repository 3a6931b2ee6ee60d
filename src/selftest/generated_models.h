// Families of small generated models that between them reach every family of operators, tuned
// kernel and fusion. The self-test runs a few seeds of each against the standard fingerprints;
// property tests run many.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "selftest/generator.h"

namespace samebit::diagnose {

struct ModelFamily {
  std::string_view name;
  /// The kernel, as profiles name it, that most of the family's models run on the cpu back end.
  std::string_view kernel;
  void (*draw)(Generator& generator);
  /// Of the outputs of the self-test's seeds. For a new or changed family it is recorded from the
  /// "reference" rows of `samebit selftest --json`. Any other change to it is a change of output
  /// bits, and so of the numerics version.
  std::string_view fingerprint;

  Sketch generate(std::uint64_t seed) const;
};

std::span<const ModelFamily> model_families();

}  // namespace samebit::diagnose
