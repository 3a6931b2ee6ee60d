// A cache that attention cannot read where it lies, because it holds integers or because it slides.
// Each run stages the tokens that it sees as floats, and stores only what has changed.
#pragma once

#include "base/function_ref.h"
#include "cpu/bound_inputs.h"
#include "cpu/kernels.h"
#include "ops/attention/attention_operator.h"

namespace samebit::cpu {

/// Rule 6, for the new rows of a cache that is updated in place.
void canonicalize_nans(const Kernels& kernels, float* elements, Index count);

class StagedCache {
 public:
  /// `present` may be a null address.
  StagedCache(const Kernels& kernels, const ops::Cache& cache, const BoundInputs& inputs,
              Address present);

  /// For one head, whose new tokens lie in `staged` after room for its past ones. Fills that room,
  /// leaves all tokens there as the cache gives them back, and writes the present. `round(n)` must
  /// round the first n staged elements to the cache's declared type.
  void exchange(const Frame& frame, Index index, Index head, const ops::Sequence& sequence,
                float* staged, FunctionRef<void(Index)> round) const;

 private:
  /// The scales of one head's elements. The step is 0 if all have the same.
  struct Scales {
    const float* data;
    Index step;
  };

  void dequantize(const std::uint8_t* stored, Index rows, Scales scales, float* staged) const;
  /// Also replaces the row by what its integers stand for. `stored` may be null.
  void quantize(float* row, Scales scales, std::uint8_t* stored) const;

  const Kernels& kernels_;
  ops::Cache cache_;
  Index size_;
  Index row_bytes_;
  Address past_;
  Address present_;
  Address scales_;
  Index scale_step_ = 0;
};

}  // namespace samebit::cpu
