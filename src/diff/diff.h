// Finds where and why another side's run of a model parts from samebit's.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "diff/finding.h"
#include "diff/side.h"

namespace samebit::diagnose {

using ShowProgress =
    std::function<void(std::size_t done, std::size_t all, const std::string& what)>;

/// With two sides, samebit judges each, and what the two have in common is left out. `samples` is
/// empty to use the inputs that a side comes with.
Diagnosis diff(const Model& model, std::span<const Side> sides, std::vector<Inputs> samples,
               const SessionOptions& options, const ShowProgress& progress = {});

}  // namespace samebit::diagnose
