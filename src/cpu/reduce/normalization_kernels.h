// Normalisation of rows: by mean and variance, or by root mean square.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// What becomes of d, given deviation = sqrt(sum(d * d) / n + epsilon).
enum class Standardising : std::uint8_t {
  /// d / deviation, with d = x - mean.
  kCentred,
  /// d / deviation, with d = x.
  kUncentred,
  /// d * (1 / deviation), with d = x.
  kUncentredByReciprocal,
};

/// Dense rows of `length` floats.
struct NormalizedRows {
  Standardising method;
  float epsilon;
  Index length;
  const float* input;
  float* output;
  Epilogue epilogue;

  /// If `skip` has data, x is (input + bias) + skip and is written to `sum`. The bias is one row,
  /// or null. `sum` may be the output, and may hold the skip.
  const float* bias = nullptr;
  Rows skip;
  float* sum = nullptr;

  /// If not 0, the epilogue's rows are channels of `channel_length` elements, and a row here is a
  /// group of them. They start again after this many.
  Index channels = 0;
  Index channel_length = 0;
};

struct NormalizationKernels {
  void (*normalize)(const NormalizedRows& rows, Index first, Index last);
};

}  // namespace samebit::cpu
