// `samebit diff`: finds where and why another side's run of a model (side.h) differs from ours.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "diff/finding.h"
#include "diff/sides/side.h"

namespace samebit::diagnose {

using ShowProgress =
    std::function<void(std::size_t done, std::size_t all, const std::string& what)>;

/// With two sides, each is compared with samebit, and the faults that they share are left out. If
/// `samples` is empty, the inputs that are stored with a side are used.
Diagnosis diff(const Model& model, std::span<const Side> sides, std::vector<Inputs> samples,
               const SessionOptions& options, const StatedTolerance& tolerance,
               const ShowProgress& progress = {});

}  // namespace samebit::diagnose
