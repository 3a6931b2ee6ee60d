// Products with weights that are quantized in blocks. The weights stay as narrow as they are in the
// model, and are only transposed a word at a time, so that a lane holds one column.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// A panel of weights is this many vectors wide: enough chains to hide the latency of an FMA.
inline constexpr int kBlockwiseVectors = 4;

inline constexpr int kBitsPerWord = 32;

/// Adjacent columns of the weights. Each line of it has a word for every column of a full panel.
struct BlockwisePanel {
  Index depth;
  Index block_size;
  Index first_column;
  Index columns;
  /// For each block, a line of scales and then the lines of its weights.
  const Word* blocks;
  /// Lines of floats, or of numbers packed as the weights are. Null for the middle of the range.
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

/// For weights of one width.
struct PanelKernels {
  /// Writes terms of the panel as ProductBlock::b. They start at a block of rule 2.
  void (*dequantize)(const BlockwisePanel& panel, Index first_term, Index terms, float* panels);
  /// Dequantizes in registers, anew for each row. The depth fills whole words, and zero points are
  /// not floats.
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
