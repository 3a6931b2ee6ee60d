// The weights of ai.onnx.ml's linear models and support vector machines, in float64, and their
// products with a row of features.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "numerics/dot.h"
#include "ops/core/list_attributes.h"

namespace samebit::ops {

inline double row_dot(std::span<const double> first, const double* second) {
  return numerics::dot(std::ssize(first), first.data(), 1, second, 1);
}

/// Rows of numbers, each of which must be as long as a row of features.
class LinearWeights {
 public:
  LinearWeights(Setup& setup, std::string_view name, std::int64_t rows)
      : elements_(reals(setup, name)), rows_(rows) {
    if (rows < 1 || std::ssize(elements_) % rows != 0) {
      fail(ErrorCode::kInvalidModel, "attribute {} has length {}, which does not make {} rows",
           quote(name), elements_.size(), rows);
    }
    width_ = std::ssize(elements_) / rows;
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t width() const { return width_; }
  const double* row(std::int64_t index) const { return elements_.data() + index * width_; }
  double cost() const { return 3.0 * static_cast<double>(elements_.size()); }

  void expect_width(std::int64_t width) const {
    if (width != width_) {
      fail(ErrorCode::kRunFailed, "a row has {} features, but the model takes {}", width, width_);
    }
  }

  /// Reads the weights as one row for each score, each as long as `features`. `intercepts` is empty
  /// or as long as `scores`.
  void score(std::span<const double> features, const std::vector<double>& intercepts,
             std::span<double> scores) const {
    for (std::size_t index = 0; index < scores.size(); ++index) {
      const double product = row_dot(features, elements_.data() + index * features.size());
      scores[index] = intercepts.empty() ? product : product + intercepts[index];
    }
  }

 private:
  std::vector<double> elements_;
  std::int64_t rows_;
  std::int64_t width_ = 0;
};

/// Turns the single score of a model of two classes into a score for each.
inline void mirror_score(std::span<double> scores) {
  scores[1] = scores[0];
  scores[0] = -scores[1];
}

}  // namespace samebit::ops
