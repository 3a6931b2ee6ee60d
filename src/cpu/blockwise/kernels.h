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
  /// For each block, a line of scales and then the lines of its weights.
  const Word* blocks;
  /// Lines of floats, or of integers packed as the weights are. If null, all are 2^(bits - 1).
  const Word* zero_points;
  bool has_float_zero_points;
};

/// A quantized row of the left-hand matrix is, for each block, these words and then its bytes.
enum BlockHeader : std::uint8_t { kBlockScale, kBlockSum, kBlockHeaderWords };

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
};

struct BlockwiseKernels {
  PanelKernels two_bits;
  PanelKernels four_bits;
  PanelKernels eight_bits;
};

}  // namespace samebit::cpu
