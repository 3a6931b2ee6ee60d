// Finds, when a graph is compiled, the nodes and the constants that binding cannot tell apart.
#pragma once

#include "plan/program.h"

namespace samebit {

/// Fills in the forms of a program's constants and the applications of its stages: see forms.h.
void number_forms_and_rules(Program& program);

}  // namespace samebit
