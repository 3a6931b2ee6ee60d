// Checks a run's inputs, and hands its outputs over to the caller.
#pragma once

#include <algorithm>

#include "base/address.h"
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

/// The bytes of a tensor's elements.
class MemoryRange {
 public:
  explicit MemoryRange(const Tensor& tensor)
      : begin_(address_of(tensor.data())), end_(begin_ + tensor.byte_size()) {}

  bool overlaps(const MemoryRange& other) const {
    return std::max(begin_, other.begin_) < std::min(end_, other.end_);
  }
  /// Whether any tensor in the value does.
  bool overlaps(const Value& value) const;

 private:
  std::uintptr_t begin_;
  std::uintptr_t end_;
};

/// Checks the tensors that the caller supplies for outputs of these types, and returns them, with
/// Tensor() where there is none. Throws if one has the wrong type, or overlaps another.
std::vector<Tensor> admit_destinations(std::span<const NamedValue> outputs,
                                       FunctionRef<const Type&(const std::string&)> type_of);

/// As hand_over_output(). A result for which the caller supplies a tensor is copied into that, if
/// it is not there yet, and becomes it. Throws if a shape does not fit.
void deliver_outputs(std::span<Value> results, std::span<const NamedValue> outputs,
                     const std::vector<bool>& is_updated_cache, const cpu::Kernels* kernels,
                     ThreadTeam& threads);

}  // namespace samebit
