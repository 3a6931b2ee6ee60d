// Turns the profiles of several runs into tables of time and GFLOP/s, per step and per kernel.
#pragma once

#include <vector>

#include "cli/command.h"
#include "samebit/profile.h"

namespace samebit::cli {

/// The value below which `fraction` of the samples lie, interpolated. There must be a sample.
double quantile(std::vector<double> samples, double fraction);

/// Adds each step's median time over the runs that took the same steps as the first.
void add_profile(const std::vector<Profile>& runs, Report& report);

}  // namespace samebit::cli
