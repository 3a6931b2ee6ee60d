// The table of kernels for MatMulNBits, whose weights are quantized in blocks. They stay as narrow
// as in the model, and are only transposed a word at a time, so that a lane holds one column.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// A panel's width in vectors: enough independent sums to hide the latency of an FMA.
inline constexpr int kBlockwiseVectors = 4;

inline constexpr int kBitsPerWord = 32;

/// Adjacent columns of the weights, as lines. A line has one word for each column of a full panel.
struct BlockwisePanel {
  Index depth;
  Index block_size;
  Index first_column;
  Index columns;
  /// For each block, its scales and then the lines of its weights.
  const Word* blocks;
  /// If so, the scales are bfloat16 and take half a line: a word has those of two neighbouring
  /// vectors, the first in its low half. Otherwise they are a line of floats.
  bool has_short_scales;
  /// Lines of floats, or of integers packed as the weights are. If null, all are 2^(bits - 1).
  const Word* zero_points;
  bool has_float_zero_points;
};

/// A quantized row of the left-hand matrix is, for each block, these words and then its bytes.
/// kBlockOffset is what the usual zero point adds to the block's products: -kBlockSum * 2^(bits -
/// 1).
enum BlockHeader : std::uint8_t { kBlockScale, kBlockSum, kBlockOffset, kBlockHeaderWords };

/// multiply_unpacked() takes at least this many rows, and unpacks this many vectors at a time.
inline constexpr Index kUnpackedTileRows = 6;
inline constexpr int kUnpackedVectors = 2;

/// Some rows of a product. The pointers are to row 0 and column 0.
struct PanelRows {
  Index first;
  Index count;
  /// Floats, or quantized rows.
  const Word* a;
  Index a_stride;
  float* c;
  Index c_stride;
  const Epilogue* epilogue;
  /// The weights from this address on are not worth prefetching.
  std::uintptr_t prefetch_limit = UINTPTR_MAX;
};

/// For weights of one number of bits.
struct PanelKernels {
  /// Writes some terms as floats, laid out as ProductBlock::b. `first_term` starts a rule 2 block.
  void (*dequantize)(const BlockwisePanel& panel, Index first_term, Index terms, float* panels);
  /// Dequantizes in registers, anew for each row. The depth must fill whole words, and the zero
  /// points must not be floats.
  void (*multiply_floats)(const BlockwisePanel& panel, const PanelRows& rows);

  void (*quantize_row)(const float* input, Index depth, Index block_size, Word* output);
  void (*multiply_quantized)(const BlockwisePanel& panel, const PanelRows& rows);
  /// The same for many rows, or null. For each block and each of kUnpackedVectors, `scratch` has
  /// room for 2 + block_size / 4 vectors.
  void (*multiply_unpacked)(const BlockwisePanel& panel, const PanelRows& rows, Word* scratch);
};

struct BlockwiseKernels {
  PanelKernels two_bits;
  PanelKernels four_bits;
  PanelKernels eight_bits;
};

}  // namespace samebit::cpu
