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

bool has_type(const Value& value, const Type& type);

/// Whether any tensor in the value shares memory with this one.
bool overlaps(const Value& value, const Tensor& tensor);

/// The tensor of an output that the caller supplies. Throws unless it has the output's type, and
/// keeps clear of the earlier ones.
Tensor admit_destination(const NamedValue& output, const Type& type,
                         std::span<const Tensor> earlier);

/// Releases the results, and copies those into their destinations that were not written there.
/// Throws if a shape does not fit.
void deliver_outputs(std::span<Value> results, std::span<const NamedValue> outputs,
                     const cpu::Kernels* kernels, ThreadTeam& threads);

}  // namespace samebit
