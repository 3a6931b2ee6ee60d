// The kernel that normalises rows, by mean and variance or by root mean square. It serves layer,
// RMS, skip, group and instance normalisation.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// How x is normalised, where deviation = sqrt(sum(d * d) / n + epsilon).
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

  /// For group normalisation; else 0. A row is then a group of channels, each of `channel_length`
  /// elements, and the epilogue has one row for each of an image's `channels`.
  Index channels = 0;
  Index channel_length = 0;
};

struct NormalizationKernels {
  void (*normalize)(const NormalizedRows& rows, Index first, Index last);
};

}  // namespace samebit::cpu
