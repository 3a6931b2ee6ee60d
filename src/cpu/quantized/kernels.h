// The table of kernels for 8-bit products and pooling, and for conversions to and from bytes.
//
// A product multiplies unsigned bytes by signed weights, four terms to a word on every target. Its
// exact sums are collected in a region, which stays in the L1 cache until they are stored.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// No kernel's vector is longer, so none reads further than this beyond the bytes that it needs.
inline constexpr Index kMostVectorBytes = 64;

/// A panel is padded with zeros to a multiple of this many words.
inline constexpr Index kPanelDepthUnit = 2;

/// The words of the depth whose limits are found together. No run of short sums is longer.
inline constexpr Index kSpanWords = 32;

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
  /// For a product, how many pieces at a time lie end to end.
  Index adjacent_pieces;
};

/// What turns the sums of a·b into those of (a - row zero)·(b - column zero) + bias. The arrays by
/// column are those of the whole product, and all but the bias are read in whole vectors.
struct SumOffsets {
  /// Null, one number for each column, or one that repeats.
  const std::int32_t* bias;
  bool bias_repeats;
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
  Index depth;
};

/// Where a word's terms lie among the weights of a column.
struct WordSource {
  Index offsets[kBytesPerWord];
  /// 0xFF in each byte that is a term, and 0 in padding.
  std::uint32_t mask;
};

/// What panels are made of. Each byte is xored with `flip`, to be signed.
struct PanelSources {
  const WordSource* words;
  Index depth;
  Index columns;
  std::uint8_t flip;
};

/// UnpackedRows are read this many at a time.
inline constexpr Index kUnpackedRowsAtOnce = 8;

/// Rows of weights as they lie in the model. Each byte is xored with `flip`, to be unsigned.
struct UnpackedRows {
  const std::uint8_t* bytes;
  Index stride;
  Index count;
  Index columns;
  std::uint8_t flip;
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

/// A scale for each element, and a zero point unless that is null. The bytes of both the elements
/// and the zero points are xored with `flip` to be unsigned.
struct ElementScales {
  const float* scales;
  const std::uint8_t* zero_points;
  std::uint8_t flip;
};

/// The sum or the product of two dequantized operands, quantized. `a` and the output are dense.
struct ByteCombination {
  bool multiplies;
  Dequantization from_a;
  Dequantization from_b;
  Quantization to;
  /// As in Rows.
  Index b_stride;
  bool b_repeats;
};

struct Extremes {
  float minimum;
  float maximum;
};

/// Products that prepare some rows once, as a plan for all columns. They either add up runs of
/// terms in 16 bits (short_sums.h), or widen the terms (wide_terms_kernel.cc). Only the first kind
/// has limits, which describe the weights. Plans and limits must be aligned as vectors are.
struct PlannedKernels {
  /// For fewer, the plain product is faster.
  Index fewest_rows;
  Index (*limits_size)(Index depth);
  /// For the span from word `first` on of adjacent panels, which have `vectors` vectors in all.
  /// Without negative terms the limits are higher, and hold only for a zero point of 0.
  void (*find_limits)(const Word* panels, Index vectors, Index depth, Index first,
                      bool has_negative_terms, void* limits);
  Index (*plan_size)(Index rows, Index depth);
  /// The zero point of a single row must be 0.
  void (*plan_rows)(const Patches& patches, Index rows, std::uint8_t zero_point, const void* limits,
                    void* plan);
  /// As IntegerKernels::add_panel, for the plan's rows less its zero point.
  void (*add_panel)(const void* plan, Index rows, const Panel& panel, std::int32_t* sums);
};

/// For sum * (row scale * column scale) + bias. The bias need not have data.
struct SumScales {
  Rows by_row;
  Rows by_column;
  Rows bias;
};

struct IntegerKernels {
  /// Null on a target whose plain product is as fast.
  const PlannedKernels* planned;

  /// Makes adjacent panels from weights whose columns are 1 apart.
  void (*interleave_rows)(const std::uint8_t* weights, const PanelSources& sources, Word* panels);
  /// Makes one panel from another, whose words hold the bytes in the order of the model's weights.
  void (*reorder_bytes)(const Word* transposed, const PanelSources& sources, Word* panel);
  void (*sum_columns)(const Panel& panel, std::int32_t* sums);

  /// Sums each row's bytes, of which `adjacent_bytes` at a time lie end to end.
  void (*sum_rows)(const Patches& patches, Index rows, Index adjacent_bytes, std::int32_t* sums);
  void (*start_sums)(const SumOffsets& offsets, const SumRegion& region);
  /// Adds to `rows` rows of a region, from the column at `sums` on. Given a `start`, and at least
  /// one piece, every row starts from those sums instead of its own.
  void (*add_panel)(const Patches& patches, Index rows, const Panel& panel,
                    const std::int32_t* start, std::int32_t* sums);
  /// Column c takes byte c of each piece. `weights` has a row for each piece, and each fits 16
  /// bits. `patches.rows` must be valid up to the next multiple of four rows.
  void (*add_depthwise)(const Patches& patches, const std::int32_t* weights, Index stride,
                        const SumRegion& region);
  /// Adds each row times its factor to `sums`, which are padded to whole vectors. The factors are
  /// padded with zeros to a multiple of kUnpackedRowsAtOnce.
  void (*add_unpacked)(const std::int16_t* factors, const UnpackedRows& rows, std::int32_t* sums);
  /// These three are given the start of the whole result, and the length of its rows.
  void (*store_floats)(const SumRegion& region, const Epilogue& epilogue, float* output,
                       Index stride);
  void (*store_scaled)(const SumRegion& region, const SumScales& scales, float* output,
                       Index stride);
  /// Quantizes sum * scale + bias. Neither varies by row, and `bias` need not have data.
  void (*store_quantized)(const SumRegion& region, const Rows& scale, const Rows& bias,
                          const Quantization& quantization, std::uint8_t* output, Index stride);

  /// For each row and channel, writes the largest byte of any piece, xor `flip`.
  void (*largest_bytes)(const Patches& patches, Index rows, Index channels, std::uint8_t flip,
                        std::uint8_t* output);

  /// Replaces each byte by its entry in a table of 256.
  void (*look_up)(const std::uint8_t* input, Index length, const std::uint8_t* table,
                  std::uint8_t* output);

  /// The range of the input, widened to include 0. NaN is ignored.
  Extremes (*find_extremes)(const float* input, Index length);
  void (*quantize)(const float* input, Index length, Quantization quantization,
                   std::uint8_t* output);
  void (*dequantize)(const std::uint8_t* input, Index length, Dequantization dequantization,
                     float* output);
  void (*quantize_each)(const float* input, Index length, ElementScales scales,
                        std::uint8_t* output);
  void (*dequantize_each)(const std::uint8_t* input, Index length, ElementScales scales,
                          float* output);
  void (*combine_bytes)(const ByteCombination& combination, const std::uint8_t* a,
                        const std::uint8_t* b, Index rows, Index columns, std::uint8_t* output);
};

}  // namespace samebit::cpu
