// Measures how far one tensor is from another, and summarises a tensor for a trace.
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

/// Errors are those of the worst element. A relative error is over the larger of the element's size
/// and the tensor's RMS, since a sum that cancels keeps the rounding error of its terms.
struct Gap {
  std::int64_t differing = 0;
  std::int64_t count = 0;
  double absolute = 0;
  double relative = 0;
  /// Infinite where a NaN or an infinity is on one side only, or where an exact type differs.
  double ulps = 0;
  /// The root mean square of the differences, over all elements.
  double rms = 0;
  /// Not empty if the types or shapes differ. Then the errors are infinite.
  std::string mismatch;
  /// The few elements that differ most, the worst first.
  std::vector<ElementGap> worst;

  bool is_zero() const { return differing == 0 && mismatch.empty(); }
};

/// Whether two tensors of one type have the same bits, or the same text, at this place.
bool same_element(const Tensor& a, const Tensor& b, std::int64_t index);

/// Relative errors are over at least `least_unit`, for functions whose error is absolute. Values
/// that are not tensors have no gap. If `ours` is float64, `theirs` may be any float, and sets the
/// size of a ULP.
Gap measure_gap(const Value& ours, const Value& theirs, double least_unit = 0);

/// Such as "12 of 40 elements differ, by up to 0.5 (relative 0.01, 8e+04 ULP)".
std::string to_string(const Gap& gap);

/// Counts rows along the last axis whose argmax differs. 0 unless both are floats of one shape.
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
