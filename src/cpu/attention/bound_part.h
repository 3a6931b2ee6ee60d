// One of an attention operator's queries, keys or values (an ops::Part), made ready for
// BoundAttention: biased, rotated, rounded and joined to its past. Otherwise it is read in place.
#pragma once

#include <optional>

#include "cpu/attention/attend.h"
#include "cpu/bound_inputs.h"
#include "cpu/step.h"
#include "ops/attention/attention_operator.h"

namespace samebit::cpu {

class BoundPart {
 public:
  /// `source` is the part's input or projection, and `present` the output that holds its cache, if
  /// there is one. Takes scratch memory for the next kernel that is emitted.
  BoundPart(const Kernels& kernels, Binder& binder, const ops::AttentionSpec& spec, ops::Part part,
            const BoundInputs& inputs, Address source, Address present);

  /// Where the heads lie once they are ready.
  const Matrices& heads() const { return target_; }
  /// The elements that prepare() writes for a head.
  Index work() const { return is_in_place_ ? 0 : capacity_ * size_; }

  /// Writes one head of the batch entry `index`, whose tokens have these positions.
  void prepare(const Frame& frame, Index index, Index head, const ops::Sequence& sequence,
               const Index* positions) const;

 private:
  void write_fresh(const Frame& frame, const float* source, Index head, Index count,
                   const Index* positions, float* target) const;

  const Kernels& kernels_;
  Index size_;
  /// The tokens that a head has room for.
  Index capacity_;
  bool is_cached_;
  bool is_in_place_ = false;
  Matrices source_;
  Matrices past_;
  Matrices target_;
  Address biases_;
  Address cosines_;
  Address sines_;
  Index pairs_ = 0;
  bool is_interleaved_ = false;
  std::optional<HalfFormat> rounding_;
};

}  // namespace samebit::cpu
