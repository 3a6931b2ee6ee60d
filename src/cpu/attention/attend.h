// Attention by blocks of queries, which decomposed attention and the attention operators share. A
// block's scores are made, adjusted, turned into weights and used up while they are in the caches.
#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "cpu/attention/kernels.h"
#include "ops/attention/attention_core.h"
#include "plan/backend.h"

namespace samebit::cpu {

/// A stack of matrices, with a stride for each batch axis, for the rows and for the columns.
/// Without an address, every element is `number`.
struct Matrices {
  Address address;
  Strides strides;
  float number = 0;

  Index row_stride() const { return strides[strides.rank() - 2]; }
  Index column_stride() const { return strides.back(); }
};

/// One elementwise operation on the scores. An operand that is absent is the scores themselves.
struct Adjustment {
  Primitive operation = Primitive::kAdd;
  std::optional<Matrices> first;
  std::optional<Matrices> second;
  /// If given, there is no operation: `second` replaces the scores whose flag is `when`.
  std::optional<Matrices> flags;
  bool when = true;
};

struct Attention {
  /// The batch axes, and then the number of queries. None is 0.
  Shape rows;
  Index key_count = 0;
  Index key_size = 0;
  /// Not 0.
  Index value_size = 0;
  /// By query and element, with columns that lie side by side.
  Matrices queries;
  Matrices result;
  /// By element and key, and by key and element, at any strides.
  Matrices keys;
  Matrices values;

  float scale = 1;
  /// By query and key, with a column stride of 0 or 1.
  std::vector<Adjustment> adjustments;
  /// For each query, a score that joins the softmax after the last key, and has no value.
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

  void run(const Frame& frame, VisibleKeys visible) const;
  double flops() const;

 private:
  class Worker;

  void gather_heads();
  void lay_out_scratch(Binder& binder);

  const Kernels& kernels_;
  Attention attention_;
  Shape batch_;
  Index block_rows_ = 0;
  Index blocks_ = 0;
  /// Only one block reads each matrix of keys and values, so a packed copy is not worth keeping.
  bool streams_ = false;
  bool packs_values_ = false;

  /// In floats. A thread's part of the scratch memory starts with its scores.
  Index score_stride_ = 0;
  Index head_offset_ = 0;
  Index keys_offset_ = 0;
  Index values_offset_ = 0;
  Index staging_offset_ = 0;
  Index scratch_stride_ = 0;
  int thread_count_ = 0;
  Address scratch_;
};

}  // namespace samebit::cpu
