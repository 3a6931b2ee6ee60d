// Checks a run's inputs, and hands its outputs over to the caller.
#pragma once

#include "base/thread_team.h"
#include "cpu/kernels.h"
#include "samebit/model_info.h"

namespace samebit {

/// Checks an input against its declaration, and returns it aligned.
Value admit_input(const Value& value, const ValueInfo& declared);

/// Makes a result the caller's own: copies shared elements, and gives each NaN one bit pattern
/// (rule 6). `kernels`, which may be null, speed up the search for NaN.
void hand_over_output(Value& value, const cpu::Kernels* kernels, ThreadTeam& threads);

bool has_type(const Value& value, const Type& type);

/// Whether any tensor in the value shares memory with this one.
bool overlaps(const Value& value, const Tensor& tensor);

/// Checks a tensor that the caller supplies for an output, and returns it. Throws if it has the
/// wrong type, or overlaps one of the `earlier` tensors.
Tensor admit_destination(const NamedValue& output, const Type& type,
                         std::span<const Tensor> earlier);

/// As hand_over_output(), and copies each result that is not yet in the caller's tensor into it.
/// Throws if a shape does not fit.
void deliver_outputs(std::span<Value> results, std::span<const NamedValue> outputs,
                     const cpu::Kernels* kernels, ThreadTeam& threads);

}  // namespace samebit
