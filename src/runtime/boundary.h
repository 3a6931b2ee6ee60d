// What happens to values on their way between the caller and a run.
#pragma once

#include "base/thread_team.h"
#include "cpu/kernels.h"
#include "samebit/model_info.h"

namespace samebit {

/// Checks an input against its declaration, and returns it aligned.
Value admit_input(const Value& value, const ValueInfo& declared);

/// Makes a result the caller's own, with one bit pattern for NaN (rule 6).
/// `kernels` may be null; they speed up the search.
void release_output(Value& value, const cpu::Kernels* kernels, ThreadTeam& threads);

}  // namespace samebit
