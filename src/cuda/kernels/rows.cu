// Reductions, Softmax and normalisation. A warp's 32 lanes are the 32 partial sums of rule 3.
#pragma once

#include "cuda/kernels/tail.cu"
#include "numerics/order.h"

namespace samebit::cuda {

static_assert(numerics::kSumPartials == kWarpThreads);

/// One row, which a whole warp reduces. Every lane gets the result of each function.
struct WarpRow {
  const float* start;
  int length;
  int stride;

  __device__ float operator[](int index) const { return start[index * stride]; }

  template <class Term>
  __device__ __forceinline__ float sum(const Term& term) const {
    constexpr int kBlock = numerics::kSumBlock;
    float total = 0;
    for (int first = 0; first < length; first += kBlock) {
      float partial = 0;
      for (int index = first + lane(); index < least(first + kBlock, length);
           index += kWarpThreads) {
        partial += term((*this)[index]);
      }
      total += fold_warp(partial, [](float a, float b) { return a + b; });
    }
    return total;
  }

  __device__ __forceinline__ float mean() const {
    return sum([](float x) { return x; }) / static_cast<float>(length);
  }

  __device__ __forceinline__ float extreme(bool is_maximum) const {
    const auto fold = [&](float a, float b) { return is_maximum ? maximum(a, b) : minimum(a, b); };
    float result = is_maximum ? -infinity() : infinity();
    for (int index = lane(); index < length; index += kWarpThreads) {
      result = fold(result, (*this)[index]);
    }
    return fold_warp(result, fold);
  }
};

__device__ __forceinline__ float reduction_of(const WarpRow& row, RowArguments::Kind kind) {
  switch (kind) {
    case RowArguments::kMean:
      return row.mean();
    case RowArguments::kMaximum:
    case RowArguments::kMinimum:
      return row.extreme(kind == RowArguments::kMaximum);
    case RowArguments::kSumOfSquares:
    case RowArguments::kNorm: {
      const float squares = row.sum([](float x) { return x * x; });
      return kind == RowArguments::kNorm ? sqrtf(squares) : squares;
    }
    case RowArguments::kSumOfMagnitudes:
      return row.sum([](float x) { return fabsf(x); });
    default:
      return row.sum([](float x) { return x; });
  }
}

__device__ __forceinline__ void reduce_rows(const RowArguments& given) {
  const int number = warp_in_grid();
  if (number >= given.rows) {
    return;
  }
  const WarpRow row = {
      pointer_to(given.input.data) + Position(given.space, number).offset_in(given.input),
      given.length, given.stride};
  if (given.kind < RowArguments::kSoftmax) {
    const float result = reduction_of(row, given.kind);
    if (lane() == 0) {
      finish(given.tail, number, 1, {{result}});
    }
    return;
  }

  const bool is_softmax = given.kind == RowArguments::kSoftmax;
  const auto weight = [](float x) { return numerics::exp_nonpositive_lanes<Lanes>(x); };
  float centre = 0;
  float factor = 0;
  if (is_softmax) {
    centre = row.extreme(true);
    factor = 1 / row.sum([&](float x) { return weight(x - centre); });
  } else {
    centre = given.kind == RowArguments::kStandardise ? row.mean() : 0;
    const float squares = row.sum([&](float x) { return (x - centre) * (x - centre); });
    factor = sqrtf(squares / static_cast<float>(row.length) + given.epsilon);
  }
  for (int index = lane() * kQuad; index < row.length; index += kWarpThreads * kQuad) {
    const int count = row.length - index;
    const Quad<float> inputs = load_quad(row.start + index * row.stride, count, row.stride);
    finish(given.tail, number * row.length + index, count,
           map_quads(inputs, inputs, [&](float x, float) {
             return is_softmax ? weight(x - centre) * factor : (x - centre) / factor;
           }));
  }
}

}  // namespace samebit::cuda
