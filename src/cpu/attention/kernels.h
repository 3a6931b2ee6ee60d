// The table of kernels for Softmax and attention: the softmax itself, attention's two products,
// masking, rotary embedding, and rounding for a half-precision cache.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// Which rows get weights of +0 instead of the NaN that Softmax's definition gives.
enum class Zeroing : std::uint8_t { kNone, kFullyMasked, kAllNan };

/// A matrix whose rows, or columns, are turned into weights. The output may be the input.
struct Scores {
  const float* input;
  float* output;
  /// Neither is 0.
  Index rows;
  Index columns;
  /// Between rows, in both the input and the output.
  Index stride;
  /// Only softmax_rows() applies this.
  Zeroing zeroing = Zeroing::kNone;
  /// If given, the result is LogSoftmax's, and the output must not be the input.
  float (*logarithm)(float) = nullptr;
};

/// The right-hand matrix of a product, as panels of `panel_width` columns. Unlike ProductBlock::b,
/// this has strides, so it can describe an unpacked matrix. Whole vectors of each row are read.
struct Panels {
  const float* data;
  Index panel_stride;
  Index row_stride;
  /// For a last panel that is not full.
  Index last_row_stride;
};

/// c = (c + a·b) * scale, where each element of a·b is one fma chain.
struct StridedProduct {
  Index rows;
  Index columns;
  Index depth;
  const float* a;
  Index a_stride;
  Panels b;
  /// The row of b that goes with a's first column.
  Index first_term;
  float* c;
  Index c_stride;
  /// c counts as +0.
  bool is_first;
  float scale;
};

/// Keys that are read once, from a cache in memory, on their way into the panels of a product.
struct StreamedKeys {
  /// Dense rows of `size` floats, which is a multiple of 4. There are whole panels of them.
  const float* keys;
  Index size;
  Index count;
  float* panels;
  /// The head's keys end here. Those ahead are prefetched.
  const float* keys_end;
  /// As many floats of values as there are of keys, to prefetch; or null.
  const float* values;
};

/// Rows of bools, as Rows are of floats.
struct FlagRows {
  const std::uint8_t* data;
  Index stride;
  bool repeats;
};

/// The angles by which the first `pairs` pairs of a token's heads turn.
struct Rotation {
  const float* cosines;
  const float* sines;
  Index pairs;
  bool is_interleaved;
};

enum class HalfFormat : std::uint8_t { kFloat16, kBFloat16 };

struct AttentionKernels {
  void (*softmax_rows)(const Scores& scores);
  void (*softmax_columns)(const Scores& scores);

  void (*multiply)(const StridedProduct& product);
  /// Null on targets that cannot transpose in registers.
  void (*pack_streamed)(const StreamedKeys& streamed);
  /// Replaces the scores whose flag is `when`.
  void (*replace)(const FlagRows& flags, bool when, const Rows& replacements, Index rows,
                  Index columns, float* scores, Index stride);

  /// Writes `heads` heads of `size` elements. The output may be the input.
  void (*rotate)(const Rotation& rotation, Index heads, Index size, const float* input,
                 Index input_stride, float* output, Index output_stride);
  /// The output may be the input.
  void (*round)(HalfFormat format, const float* input, Index length, float* output);
};

}  // namespace samebit::cpu
