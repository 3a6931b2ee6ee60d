// The table of kernels for 8-bit products and pooling, and for conversions to and from bytes.
//
// A product multiplies unsigned bytes by signed weights, four terms to a word on every target. Its
// exact sums are collected in a region, which stays in the L1 cache until they are stored.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// No kernel's vector is longer, so none reads further than this beyond the bytes that it needs.
inline constexpr Index kMostVectorBytes = 64;

/// For bounds_kernel.cc, the depth is cut into blocks of words. Halving a block again and again
/// gives a tree of runs: run 1 is the block, and runs 2i and 2i + 1 are the halves of run i. Each
/// run has a byte in Panel::limits and in Patches::peaks.
inline constexpr Index kBlockWords = 8;
inline constexpr Index kBlockBounds = 2 * kBlockWords;

/// A region's sums take 18 KB. Its columns are whole panels on every target.
inline constexpr Index kRegionRows = 72;
inline constexpr Index kRegionColumns = 64;

/// A region of a product's result, in rows of kRegionColumns sums.
struct SumRegion {
  std::int32_t* sums;
  Index first_row;
  Index rows;
  Index first_column;
  Index columns;
};

/// Rows of bytes, read in place. Piece p of row r starts at rows[r] + shift + offsets[p]. In a
/// product a piece is a word; in pooling and depthwise convolution it is the channels of one tap.
struct Patches {
  const std::uint8_t* const* rows;
  Index shift;
  const Index* offsets;
  Index pieces;
  /// For a product, the largest byte that any row has in each run.
  const std::uint8_t* peaks;
};

/// What turns the sums of a·b into those of (a - row zero)·(b - column zero) + bias. The arrays by
/// column are those of the whole product, and are read in whole vectors.
struct SumOffsets {
  const std::int32_t* bias;
  /// For each column, the sum of b - column zero.
  const std::int32_t* column_sums;
  /// For each row of the region. Null if all are `row_zero`, which is otherwise 0.
  const std::int32_t* row_zeros;
  /// Both null if all column zeros are 0.
  const std::int32_t* column_zeros;
  const std::int32_t* row_sums;
  std::int32_t row_zero;
};

/// The weights of a few vectors of columns.
struct Panel {
  /// For each word of the depth, `vectors` vectors.
  const Word* words;
  Index vectors;
  /// For each run, the largest peak with which its products add up exactly in 16 bits.
  const std::uint8_t* limits;
};

/// QuantizeLinear to int8 or uint8. `low` and `high` bound x / scale.
struct Quantization {
  float scale;
  float low;
  float high;
  std::int32_t zero_point;
};

/// DequantizeLinear. Bytes are xored with `flip` to be unsigned; `zero_point` is unsigned already.
struct Dequantization {
  float scale;
  std::int32_t zero_point;
  std::uint8_t flip;
};

struct Extremes {
  float minimum;
  float maximum;
};

struct IntegerKernels {
  /// These two write nothing except on AVX2, the only target that uses limits and peaks. Each
  /// `adjacent_words` pieces of the patches are contiguous in memory.
  void (*find_limits)(const Word* weights, Index depth, Index vectors, std::uint8_t* limits);
  void (*find_peaks)(const Patches& patches, Index rows, Index adjacent_words, std::uint8_t* peaks);
  void (*sum_columns)(const Panel& panel, Index depth, std::int32_t* sums);

  void (*start_sums)(const SumOffsets& offsets, const SumRegion& region);
  /// Adds to `rows` rows of a region, from the column at `sums` on.
  void (*add_panel)(const Patches& patches, Index rows, const Panel& panel, std::int32_t* sums);
  /// Column c takes byte c of each piece. `weights` has a row for each piece, and each fits 16
  /// bits. `patches.rows` must be valid up to the next multiple of four rows.
  void (*add_depthwise)(const Patches& patches, const std::int32_t* weights, Index stride,
                        const SumRegion& region);
  /// These two are given the start of the whole result, and the length of its rows.
  void (*store_floats)(const SumRegion& region, const Epilogue& epilogue, float* output,
                       Index stride);
  /// Quantizes sum * scale + bias. Neither varies by row, and `bias` need not have data.
  void (*store_quantized)(const SumRegion& region, const Rows& scale, const Rows& bias,
                          const Quantization& quantization, std::uint8_t* output, Index stride);

  /// For each row and channel, writes the largest byte of any piece, xor `flip`.
  void (*largest_bytes)(const Patches& patches, Index rows, Index channels, std::uint8_t flip,
                        std::uint8_t* output);

  /// The range of the input, widened to include 0. NaN is ignored.
  Extremes (*find_extremes)(const float* input, Index length);
  void (*quantize)(const float* input, Index length, Quantization quantization,
                   std::uint8_t* output);
  void (*dequantize)(const std::uint8_t* input, Index length, Dequantization dequantization,
                     float* output);
  /// Quantizes the sum of two dequantized operands.
  void (*add_quantized)(const std::uint8_t* a, Dequantization from_a, const std::uint8_t* b,
                        Dequantization from_b, Index length, Quantization quantization,
                        std::uint8_t* output);
};

}  // namespace samebit::cpu
