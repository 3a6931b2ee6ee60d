// Attention by blocks of queries, which decomposed attention and the attention operators share. A
// block's scores are made, adjusted, softmaxed and multiplied by the values while they are cached.
#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "cpu/attention/kernels.h"
#include "cpu/product/product.h"
#include "ops/attention/attention_core.h"

namespace samebit::cpu {

/// One elementwise operation on the scores. An operand that is absent is the scores themselves.
struct Adjustment {
  Primitive operation = Primitive::kAdd;
  std::optional<Matrices> first;
  std::optional<Matrices> second;
  /// If given, this is a Where instead: `second` replaces the scores whose flag equals `when`.
  std::optional<Matrices> flags;
  bool when = true;
};

struct Attention {
  /// The batch axes, and then the number of queries. No length is 0.
  Shape rows;
  /// The most that a run may have.
  Index key_count = 0;
  Index key_size = 0;
  /// Not 0.
  Index value_size = 0;
  /// Both are [query, element], with a column stride of 1.
  Matrices queries;
  Matrices result;
  /// [element, key] and [key, element], at any strides.
  Matrices keys;
  Matrices values;

  /// Each key is multiplied by the first, and each score by the second.
  float key_factor = 1;
  float scale = 1;
  /// Their operands are [query, key], with a column stride of 0 or 1.
  std::vector<Adjustment> adjustments;
  /// For each query, an extra score that joins the softmax after the last key, but weighs no value.
  std::optional<Matrices> sinks;
  Zeroing zeroing = Zeroing::kNone;
};

using ops::KeyRange;

/// The keys that a query sees, given its place in the row-major order of Attention::rows. A
/// query's keys begin at most one later than those of the query before it in its matrix.
using VisibleKeys = FunctionRef<KeyRange(Index query)>;

class BoundAttention {
 public:
  /// Takes scratch memory for the next kernel that is emitted.
  BoundAttention(const Kernels& kernels, Binder& binder, Attention attention);

  /// No query sees beyond the first `keys` keys, and the time depends only on those.
  void run(const Frame& frame, Index keys, VisibleKeys visible) const;
  double flops() const;

 private:
  class Worker;

  /// One thread's scratch memory, which starts with its scores. All in floats.
  struct ScratchLayout {
    Index keys = 0;
    Index score_stride = 0;
    Index head_offset = 0;
    Index keys_offset = 0;
    Index values_offset = 0;
    Index staging_offset = 0;
    Index size = 0;
  };

  void gather_heads();
  ScratchLayout lay_out_scratch(Index keys) const;

  const Kernels& kernels_;
  Attention attention_;
  Shape batch_;
  Index block_rows_ = 0;
  Index blocks_ = 0;
  /// Only one block reads each head, so keys are packed a few at a time and not kept.
  bool streams_ = false;
  bool packs_values_ = false;

  int thread_count_ = 0;
  Address scratch_;
};

}  // namespace samebit::cpu
