// How far one tensor is from another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "samebit/value.h"

namespace samebit::diagnose {

struct ElementGap {
  Shape place;
  std::string ours;
  std::string theirs;
};

/// Errors are those of the worst element. An element's unit is the larger of its own size and the
/// tensor's RMS, since a sum that cancels keeps the rounding error of its terms.
struct Gap {
  std::int64_t differing = 0;
  std::int64_t count = 0;
  double absolute = 0;
  double relative = 0;
  /// Infinite where a NaN or an infinity is on one side only, or where an exact type differs.
  double ulps = 0;
  /// Over all elements.
  double rms = 0;
  /// Not empty if the types or shapes differ. Then the errors are infinite.
  std::string mismatch;
  /// A few, the worst first.
  std::vector<ElementGap> worst;

  bool is_zero() const { return differing == 0 && mismatch.empty(); }
};

/// `least_unit` is for functions whose error is absolute. Values that are no tensors have no gap.
/// Where `ours` is float64, `theirs` may be any float, and gives the size of a ULP.
Gap measure_gap(const Value& ours, const Value& theirs, double least_unit = 0);

/// Such as "12 of 40 elements differ, by up to 0.5 (relative 0.01, 8e+04 ULP)".
std::string to_string(const Gap& gap);

/// Of the rows along the last axis of two float tensors of one shape, those whose largest element
/// is in another place.
std::int64_t count_changed_tops(const Tensor& ours, const Tensor& theirs);

/// What a trace keeps of a tensor whose elements it leaves out.
struct Summary {
  /// As to_string() gives them.
  std::string type_and_shape;
  std::string fingerprint;
  /// Of the finite elements.
  double least = 0;
  double greatest = 0;
  double mean = 0;
  std::int64_t nans = 0;
};

Summary summarize_tensor(const Tensor& tensor);

}  // namespace samebit::diagnose
