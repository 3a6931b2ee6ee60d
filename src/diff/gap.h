// Measures how far one tensor is from another, and summarises a tensor for a trace.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "diff/walk.h"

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

/// False unless both are tensors.
bool have_same_bits(const Value& a, const Value& b);

/// Models rule a choice out with a score of this or less.
inline constexpr double kHighestMask = -1e4;

/// The RMS of a tensor's numbers, without NaNs, infinities and the huge numbers that fill masks.
double typical_size(const Tensor& tensor);

/// One number for how far a run is from the other side's tensors: the RMS of their differences,
/// each relative to its tensor's typical size. It is infinite if a NaN or a shape differs.
class Ruler {
 public:
  /// Measures those of `theirs` that are tensors in `ours` too.
  Ruler(const Values& ours, const Values& theirs);

  double distance(const Values& run) const { return between(theirs_, run); }
  double between(const Values& first, const Values& second) const;
  const Values& theirs() const { return theirs_; }
  /// How many elements differ between `ours` and `theirs`.
  std::int64_t differing() const { return differing_; }

 private:
  Values theirs_;
  std::map<std::string, double> units_;
  std::int64_t differing_ = 0;
};

/// The share of a distance that is gone when only `rest` is left, from 0 to 1.
double share_removed(double distance, double rest);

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
