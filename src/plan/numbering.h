// Gives equal numbers to nodes that treat their inputs alike, and to constants of equal outline.
// Binding then runs a shape rule once for all the repeated layers of a model: see outlines.h.
#pragma once

#include "plan/plan.h"

namespace samebit {

/// Fills in Plan::outline_numbers, Plan::constant_outlines and each Stage::applications.
void number_outlines_and_nodes(Plan& plan);

}  // namespace samebit
