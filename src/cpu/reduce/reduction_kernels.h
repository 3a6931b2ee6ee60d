// The table of kernels for reductions, ArgMax, ArgMin and TopK. They work on lines: a line is the
// elements that make one result, and a place is an index within a line.
#pragma once

#include <cstdint>

#include "cpu/kernels.h"

namespace samebit::cpu {

/// Rule 3's partial sums for this many lines fill half of an L1 cache.
inline constexpr Index kMostLines = 128;

/// At most kMostLines lines, of at least one element. Vectors run along each line if its elements
/// are neighbours. Otherwise they run across the lines, which must then be neighbours.
struct Lines {
  const float* data;
  Index count;
  Index line_stride;
  Index length;
  Index element_stride;
};

enum class Fold : std::uint8_t {
  kSum,
  kSumOfSquares,
  kSumOfMagnitudes,
  /// Of exp(element - largest), where a line's result holds its largest element on entry.
  kSumOfWeights,
  kMaximum,
  kMinimum,
};

/// An element for TopK: its sort key in the upper 32 bits, and its inverted place in the lower. So
/// the better of two is the greater number.
using Candidate = std::int64_t;
inline constexpr Candidate kWorstCandidate = INT64_MIN;

/// Places must fit an int32.
struct ReductionKernels {
  void (*fold)(Fold fold, const Lines& lines, float* results);
  /// ArgMax or ArgMin, which take the first of equals.
  void (*locate)(bool wants_largest, const Lines& lines, std::int64_t* places);
  /// Writes the elements from `first` up to `last` that beat `bar`, a candidate from earlier in the
  /// line. Returns their number. `candidates` must have room for the whole range.
  Index (*collect)(bool wants_largest, const float* line, Index first, Index last, Candidate bar,
                   Candidate* candidates);
};

}  // namespace samebit::cpu
