// Products of matrices of floats or bytes, and convolution as one. A block has a square of outputs,
// and each of its 16 by 16 threads has one or four squares of 4 by 4 in registers.
//
// Rule 2 needs a total beside each sum. A second set of registers would halve the threads that a
// multiprocessor holds, so the totals lie in shared memory, where they are touched once in 256
// terms. Terms beyond the last are 0 * 0, which can change only the sign of a zero sum, and adding
// that to a total loses the sign.
#pragma once

#include "cuda/kernels/tail.cu"
#include "numerics/order.h"

namespace samebit::cuda {

__device__ __forceinline__ float multiply_add(float a, float b, float sum) {
  return fmaf(a, b, sum);
}

__device__ __forceinline__ int multiply_add(int a, int b, int sum) {
  return __dp4a(a, b, sum);
}

__device__ __forceinline__ float plus(float a, float b) {
  return a + b;
}

__device__ __forceinline__ int plus(int a, int b) {
  return static_cast<int>(0U + a + b);
}

/// A row of the left operand.
template <class Word>
struct MatrixRow {
  const Word* start;

  __device__ void find(const ProductArguments& given, const Word* matrix, int row) {
    start = matrix + row * given.a_row_stride;
  }

  __device__ Quad<Word> load(const ProductArguments& /*given*/, int term, int count) const {
    return load_quad(start + term, count);
  }
};

/// A row of the left operand that is a window of an image.
struct WindowRow {
  Corner corner;

  __device__ void find(const ProductArguments& given, const float* /*matrix*/, int row) {
    corner = corner_of(given.image, row);
  }

  __device__ Quad<float> load(const ProductArguments& given, int term, int count) const {
    const auto* input = reinterpret_cast<const float*>(pointer_to(given.a.data));
    if (given.image.channels.value % kQuad == 0) {
      const int offset = term_offset(given.image, corner, term);
      return offset < 0 ? Quad<float>{} : load_quad(input + offset, count);
    }
    Quad<float> quad;
#pragma unroll
    for (int index = 0; index < kQuad; ++index) {
      const int offset = index < count ? term_offset(given.image, corner, term + index) : -1;
      quad.at[index] = offset < 0 ? 0 : input[offset];
    }
    return quad;
  }
};

__device__ __forceinline__ Quad<float> result_of(const ProductArguments& /*given*/,
                                                 const Quad<float>& totals, int /*row*/,
                                                 int /*column*/) {
  return totals;
}

/// Takes the zero points off. The results are int32, in the bits of floats.
__device__ __forceinline__ Quad<float> result_of(const ProductArguments& given,
                                                 const Quad<int>& totals, int row, int column) {
  const ByteLine left = pointer_to(given.row_lines)[row];
  Quad<float> results;
#pragma unroll
  for (int index = 0; index < kQuad; ++index) {
    const ByteLine right = pointer_to(given.column_lines)[least(column + index, given.columns - 1)];
    const unsigned excess = 1U * right.zero_point * left.sum + 1U * left.zero_point * right.sum;
    results.at[index] = __int_as_float(static_cast<int>(totals.at[index] - excess));
  }
  return results;
}

template <class Word, class Row, int kSide>
class ProductBlock {
 public:
  __device__ explicit ProductBlock(const ProductArguments& given)
      : given_(given), shared_(*static_cast<Shared*>(shared_memory())) {
    int index = static_cast<int>(blockIdx.x);
    left_ = take_digit(index, given.tiles_across) * kSide;
    top_ = take_digit(index, given.tiles_down) * kSide;
    output_matrix_ = index;
    const Position matrix(given.batch, take_digit(index, given.matrices));
    begin_ = index * given.part_depth;
    end_ = least(begin_ + given.part_depth, given.depth);

    // Beyond the last row a block reads that row again, and discards the results.
    const Word* a = words_of(given.a) + matrix.offset_in(given.a);
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      rows_[square].find(given, a, least(top_ + loaded_row(square), given.rows - 1));
    }
    b_ = words_of(given.b) + matrix.offset_in(given.b);
  }

  __device__ __forceinline__ void run() {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      sums_[slot] = {};
      total(slot) = {};
    }
    // While one buffer is multiplied, the next terms are on their way to the other.
    fetch(begin_);
    for (int term = begin_, buffer = 0; term < end_; term += kDepth, buffer ^= 1) {
      deposit(buffer);
      __syncthreads();
      fetch(term + kDepth);
      accumulate(buffer);
      if ((term + kDepth) % numerics::kDotBlock == 0 || term + kDepth >= end_) {
        add_sums_to_totals();
      }
    }
    finish_totals();
  }

 private:
  static constexpr int kDepth = ProductTile<kSide>::kDepth;
  static constexpr int kStride = ProductTile<kSide>::kStride;
  static constexpr int kThreadsAcross = 16;
  /// A thread's squares lie this far apart, so that a warp's reads of shared memory are dense.
  static constexpr int kSpacing = kThreadsAcross * kQuad;
  static constexpr int kSquares = kSide / kSpacing;
  /// A slot is a quad of one row: slot = row * kSquares + square.
  static constexpr int kSlots = kSquares * kQuad * kSquares;

  /// Both operands by term, and then by row or column.
  struct Shared {
    Quad<Word> a[2][kDepth][kStride / kQuad];
    Quad<Word> b[2][kDepth][kStride / kQuad];
    Quad<Word> totals[kSlots][kBlockThreads];
  };
  static_assert(sizeof(Shared) == ProductTile<kSide>::kSharedBytes);

  static __device__ const Word* words_of(const Strided<const char>& operand) {
    return reinterpret_cast<const Word*>(pointer_to(operand.data));
  }

  static __device__ int across() { return thread_in_block() % kThreadsAcross; }
  static __device__ int down() { return thread_in_block() / kThreadsAcross; }

  // For each square, a thread fetches four terms of a row of a, and four columns of a term of b.
  static __device__ int loaded_row(int square) {
    return square * kSpacing + thread_in_block() / (kDepth / kQuad);
  }
  static __device__ int loaded_term() { return thread_in_block() % (kDepth / kQuad) * kQuad; }

  __device__ Quad<Word>& total(int slot) const { return shared_.totals[slot][thread_in_block()]; }

  __device__ __forceinline__ void fetch(int first) {
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      const int term = first + loaded_term();
      next_a_[square] = term < end_ ? rows_[square].load(given_, term, end_ - term) : Quad<Word>{};
      const int row = first + down();
      const int column = left_ + square * kSpacing + across() * kQuad;
      next_b_[square] =
          row < end_ && column < given_.columns
              ? load_quad(b_ + (row * given_.b_row_stride + column), given_.columns - column)
              : Quad<Word>{};
    }
  }

  __device__ __forceinline__ void deposit(int buffer) const {
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      const int row = loaded_row(square);
#pragma unroll
      for (int index = 0; index < kQuad; ++index) {
        shared_.a[buffer][loaded_term() + index][row / kQuad].at[row % kQuad] =
            next_a_[square].at[index];
      }
      shared_.b[buffer][down()][square * kThreadsAcross + across()] = next_b_[square];
    }
  }

  __device__ __forceinline__ void accumulate(int buffer) {
#pragma unroll
    for (int term = 0; term < kDepth; ++term) {
      Quad<Word> a[kSquares];
      Quad<Word> b[kSquares];
#pragma unroll
      for (int square = 0; square < kSquares; ++square) {
        a[square] = shared_.a[buffer][term][square * kThreadsAcross + down()];
        b[square] = shared_.b[buffer][term][square * kThreadsAcross + across()];
      }
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        const int row = slot / kSquares;
#pragma unroll
        for (int index = 0; index < kQuad; ++index) {
          sums_[slot].at[index] = multiply_add(a[row / kQuad].at[row % kQuad],
                                               b[slot % kSquares].at[index], sums_[slot].at[index]);
        }
      }
    }
  }

  __device__ __forceinline__ void add_sums_to_totals() {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      Quad<Word> totals = total(slot);
#pragma unroll
      for (int index = 0; index < kQuad; ++index) {
        totals.at[index] = plus(totals.at[index], sums_[slot].at[index]);
      }
      total(slot) = totals;
      sums_[slot] = {};
    }
  }

  /// Not unrolled, so that the tail's code appears once. Totals in registers would not allow that.
  __device__ __forceinline__ void finish_totals() const {
#pragma unroll 1
    for (int slot = 0; slot < kSlots; ++slot) {
      const int own_row = slot / kSquares;
      const int row = top_ + own_row / kQuad * kSpacing + down() * kQuad + own_row % kQuad;
      const int column = left_ + slot % kSquares * kSpacing + across() * kQuad;
      if (row < given_.rows && column < given_.columns) {
        finish(given_.tail, (output_matrix_ * given_.rows + row) * given_.columns + column,
               given_.columns - column, result_of(given_, total(slot), row, column));
      }
    }
  }

  const ProductArguments& given_;
  Shared& shared_;
  int top_;
  int left_;
  int output_matrix_;
  /// The terms that this block sums.
  int begin_;
  int end_;
  Row rows_[kSquares];
  const Word* b_;
  Quad<Word> next_a_[kSquares];
  Quad<Word> next_b_[kSquares];
  Quad<Word> sums_[kSlots];
};

__device__ __forceinline__ void multiply_small(const ProductArguments& given) {
  ProductBlock<float, MatrixRow<float>, kSmallTile>(given).run();
}

__device__ __forceinline__ void multiply_large(const ProductArguments& given) {
  ProductBlock<float, MatrixRow<float>, kLargeTile>(given).run();
}

__device__ __forceinline__ void convolve_small(const ProductArguments& given) {
  ProductBlock<float, WindowRow, kSmallTile>(given).run();
}

__device__ __forceinline__ void convolve_large(const ProductArguments& given) {
  ProductBlock<float, WindowRow, kLargeTile>(given).run();
}

__device__ __forceinline__ void multiply_bytes_small(const ProductArguments& given) {
  ProductBlock<int, MatrixRow<int>, kSmallTile>(given).run();
}

__device__ __forceinline__ void multiply_bytes_large(const ProductArguments& given) {
  ProductBlock<int, MatrixRow<int>, kLargeTile>(given).run();
}

__device__ __forceinline__ void pack_bytes(const PackArguments& given) {
  const int row = warp_in_grid();
  if (row >= given.rows) {
    return;
  }
  const int zero_point = given.zero_points.address == 0
                             ? 0
                             : pointer_to(given.zero_points)[row * given.zero_point_stride];
  const Corner corner = corner_of(given.image, row);
  const int words = (given.depth + kQuad - 1) / kQuad;
  int sum = 0;
  for (int place = lane(); place < words; place += kWarpThreads) {
    int word = 0;
    for (int index = 0; index < least(kQuad, given.depth - place * kQuad); ++index) {
      const int offset = term_offset(given.image, corner, place * kQuad + index);
      const int byte = offset < 0 ? zero_point : pointer_to(given.input)[offset];
      word |= (byte ^ given.flip) << (8 * index);
    }
    pointer_to(given.words)[row * words + place] = word;
    sum = __dp4a(word, 0x01010101, sum);
  }
  sum = fold_warp(sum, [](int a, int b) { return plus(a, b); });
  if (lane() == 0) {
    pointer_to(given.lines)[row] = {static_cast<std::int8_t>(zero_point ^ given.flip), sum};
  }
}

}  // namespace samebit::cuda
