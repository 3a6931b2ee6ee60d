// The kernels, and the one structure that each is given. The host and the GPU both read this file.
// Indices and offsets have 32 bits, which a GPU works with several times as quickly as with 64.
#pragma once

#include <cstdint>

#include "numerics/primitive.h"

/// Each line makes a kernel's entry point, its number on the host, and its emulation in the tests.
#define SAMEBIT_CUDA_KERNELS(X)             \
  X(copy_elements, CopyArguments)           \
  X(gather_slices, GatherArguments)         \
  X(map_floats, MapArguments)               \
  X(map_numbers, NumberArguments)           \
  X(find_range, RangeArguments)             \
  X(quantize_by_range, RangeArguments)      \
  X(multiply_small, ProductArguments)       \
  X(multiply_large, ProductArguments)       \
  X(convolve_small, ProductArguments)       \
  X(convolve_large, ProductArguments)       \
  X(multiply_bytes_small, ProductArguments) \
  X(multiply_bytes_large, ProductArguments) \
  X(pack_bytes, PackArguments)              \
  X(winograd_inputs, WinogradArguments)     \
  X(winograd_outputs, WinogradArguments)    \
  X(slide_window, WindowArguments)          \
  X(reduce_rows, RowArguments)

namespace samebit::cuda {

/// Every block has so many threads, in one dimension.
inline constexpr int kBlockThreads = 256;
inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockWarps = kBlockThreads / kWarpThreads;

/// Elements that move in one instruction, and that a thread finishes together.
inline constexpr int kQuad = 4;

/// An address in the GPU's memory, or 0.
template <class T>
struct Global {
  std::uint64_t address;
};

/// Divides by multiplying: n / value is (high_word(n * multiplier) + n) >> shift, for n < 2^31.
struct Divisor {
  int value;
  std::uint32_t multiplier;
  int shift;
};

inline constexpr int kMostAxes = 6;

/// The lengths of axes, the fastest first.
struct Space {
  int rank;
  Divisor lengths[kMostAxes];
};

/// Elements that lie at given strides along the axes of a Space.
template <class T>
struct Strided {
  Global<T> data;
  int strides[kMostAxes];
};

/// Where an instruction finds an operand.
struct Source {
  enum Kind : std::uint8_t { kNumber, kLastResult, kSavedResult, kTensor };

  Kind kind;
  std::uint8_t place;
  float number;
};

struct TailInstruction {
  Primitive operation;
  /// Where to save the previous result before this one replaces it; negative if it is not needed.
  std::int8_t save_place;
  Source first;
  Source second;
};

/// Where results go, and the elementwise operations that they pass through in registers on their
/// way. The output is dense in the order of `space`.
struct Tail {
  static constexpr int kMostInstructions = 32;
  static constexpr int kMostTensors = kMostInstructions + 2;
  static constexpr int kMostSaved = 6;

  Global<float> output;
  Space space;
  int length;
  TailInstruction instructions[kMostInstructions];
  Strided<const float> tensors[kMostTensors];
};

/// Fills the output in rows of `columns`, a quad to a thread. The tail starts from the sum, in
/// order, of `parts` dense tensors of `size` elements. A chain has none; a split product several.
struct MapArguments {
  int quads;
  int columns;
  Divisor quads_in_row;
  Global<const float> sums;
  int parts;
  int size;
  Tail tail;
};

struct CopyArguments {
  int count;
  int element_size;
  Space space;
  Strided<const char> source;
  Strided<char> target;
};

/// The data is [outer, length, inner], and the output [outer, indices, inner].
struct GatherArguments {
  int count;
  int element_size;
  int length;
  Divisor index_count;
  Divisor inner;
  bool has_wide_indices;
  Global<const char> data;
  Global<const char> indices;
  Global<char> output;
};

enum class NumberType : std::uint8_t { kBool, kInt8, kUInt8, kInt32, kInt64, kFloat32 };

/// Each is the ONNX operator of that name, on the types that cuda/numbers.cc accepts.
enum class NumberOperation : std::uint8_t {
  kCast,
  kWhere,
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kNot,
  kAnd,
  kOr,
  kIsNan,
  kAdd,
  kSub,
  kMul,
  kQuantize,
  kDequantize,
};

struct NumberArguments {
  static constexpr int kMostInputs = 3;

  NumberOperation operation;
  int count;
  Space space;
  /// One that is left out counts as 0.
  Strided<const char> inputs[kMostInputs];
  NumberType input_types[kMostInputs];
  Global<char> output;
  NumberType output_type;
};

/// DynamicQuantizeLinear. Each of the first kernel's warps writes a minimum and a maximum.
struct RangeArguments {
  static constexpr int kBlocks = 32;

  int count;
  Global<const float> input;
  Global<float> bounds;
  Global<std::uint8_t> output;
  Global<float> scale;
  Global<std::uint8_t> zero_point;
};

/// As ops::WindowAxis.
struct SlidingAxis {
  int input;
  Divisor output;
  Divisor kernel;
  int stride;
  int dilation;
  int pad_begin;
  int pad_end;
};

/// Windows over images that lie channels-last.
struct Image {
  SlidingAxis y;
  SlidingAxis x;
  Divisor channels;
};

/// What result_of() needs of a left row or a right column to take a byte product's zero points off.
struct ByteLine {
  int zero_point;
  /// Of a row's bytes, or of a column's bytes less its zero point.
  int sum;
};

/// The square of a product's result that one block of threads computes.
template <int kSide>
struct ProductTile {
  /// Terms that are in shared memory at a time.
  static constexpr int kDepth = 16;
  /// The padding spreads the transposing stores over the banks.
  static constexpr int kStride = kSide + kQuad;
  /// Two buffers for each operand, and the totals.
  static constexpr int kSharedBytes = (4 * kDepth * kStride + kSide * kSide) * 4;
};

inline constexpr int kSmallTile = 64;
inline constexpr int kLargeTile = 128;

/// Matrices of words: floats, or four signed bytes. The rows of both are dense. The output is
/// [parts, batch, rows, columns], and each part takes `part_depth` terms.
struct ProductArguments {
  int rows;
  int depth;
  int columns;
  int part_depth;
  Divisor tiles_across;
  Divisor tiles_down;
  Divisor matrices;
  Space batch;
  Strided<const char> a;
  Strided<const char> b;
  int a_row_stride;
  int b_row_stride;
  /// In a convolution, `a` points to an image of this shape, and each row is one of its windows.
  Image image;
  Global<const ByteLine> row_lines;
  Global<const ByteLine> column_lines;
  Tail tail;
};

/// Turns the windows of an image of bytes into rows of words, a warp to a row. A matrix is an
/// image whose windows are single pixels.
struct PackArguments {
  int rows;
  int depth;
  /// 0x80 for unsigned bytes, which it makes signed.
  int flip;
  Image image;
  Global<const std::uint8_t> input;
  Global<const std::uint8_t> zero_points;
  int zero_point_stride;
  Global<int> words;
  Global<ByteLine> lines;
};

/// `transformed` is [16, tiles, channels], and a thread has a quad of one tile's channels.
struct WinogradArguments {
  int tiles;
  int channels;
  Divisor quads;
  Divisor tiles_across;
  Divisor tiles_down;
  Image image;
  Global<const float> input;
  Global<float> transformed;
  Tail tail;
};

/// A thread has a quad of one output pixel's channels.
struct WindowArguments {
  enum Kind : std::uint8_t { kConvolution, kMaximum, kMean, kMeanWithPadding };

  Kind kind;
  int pixels;
  int filters;
  Divisor quads;
  Image image;
  int group_channels;
  Divisor group_filters;
  Global<const float> input;
  /// By term, then filter.
  Global<const float> weights;
  Tail tail;
};

/// A warp has a row, and its lanes are the partial sums of rule 3.
struct RowArguments {
  enum Kind : std::uint8_t {
    kSum,
    kMean,
    kMaximum,
    kMinimum,
    kSumOfSquares,
    kSumOfMagnitudes,
    kNorm,
    // These give a whole row, and those above one number for each row.
    kSoftmax,
    kStandardise,
    kStandardiseUncentred,
  };

  Kind kind;
  int rows;
  int length;
  int stride;
  float epsilon;
  Space space;
  Strided<const float> input;
  Tail tail;
};

}  // namespace samebit::cuda
