// Finds, when a graph is compiled, the nodes and the constants that binding cannot tell apart.
#pragma once

#include "plan/plan.h"

namespace samebit {

/// Fills in the outlines of a plan's constants and the applications of its stages: see outlines.h.
void number_outlines_and_rules(Plan& plan);

}  // namespace samebit
