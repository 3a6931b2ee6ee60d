// The self-test's cases: families of small generated models that between them reach every family of
// operators, tuned kernel and fusion.
//
// They are frozen, since users compare their fingerprints between machines and releases. Families
// may be added, but nothing in this folder may change what a seed draws. To try more kinds of
// model, add to cpu/property_test.cc instead.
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
  /// Of the outputs of the self-test's seeds. A new family's is recorded from the "reference" rows
  /// of `samebit selftest --json`.
  std::string_view fingerprint;

  Sketch generate(std::uint64_t seed) const;
};

std::span<const ModelFamily> model_families();

}  // namespace samebit::diagnose
