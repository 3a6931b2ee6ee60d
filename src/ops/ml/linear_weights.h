// The weights of ai.onnx.ml's linear models and support vector machines, in float64, and their
// products with rows of features.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/core/list_attributes.h"
#include "ops/linear/in_place.h"
#include "ops/linear/product.h"
#include "ops/ml/predictor.h"

namespace samebit::ops {

/// A few rows in float64: features, or what a model has made of them.
struct Samples {
  /// Writes the product of each row with each of `lines` rows of weights.
  void multiply(const double* weights, std::int64_t weight_stride, std::int64_t lines,
                double* products, std::int64_t product_stride,
                ProductTerm term = ProductTerm::kProduct) const {
    multiply_matrices({ElementType::kFloat64,
                       count,
                       width,
                       lines,
                       {data, stride},
                       {weights, 1, weight_stride},
                       products,
                       product_stride,
                       term},
                      context);
  }

  Context& context;
  const double* data;
  std::int64_t count;
  std::int64_t width;
  std::int64_t stride = width;
};

/// A model that starts by multiplying its features.
class Predictor : public BatchPredictor {
 protected:
  using BatchPredictor::BatchPredictor;

  /// As predict_rows().
  virtual void predict(const Samples& features, std::span<double> scores,
                       std::span<std::size_t> classes) const = 0;

  /// How many numbers predict() holds for each row on the way to its scores.
  virtual std::int64_t temporaries_per_row() const { return 0; }

 private:
  /// Enough to pay for packing the weights.
  static constexpr std::int64_t kMostRows = 120;

  std::int64_t rows_at_once() const final { return kMostRows; }

  /// Converts only as many rows at a time as stay in the cache.
  void predict_rows(Context& context, std::int64_t first_row, std::span<double> scores,
                    std::span<std::size_t> classes) const final {
    constexpr std::int64_t kMostFeatures = 48'000;
    constexpr std::int64_t kMostTemporaries = 1 << 18;
    const Tensor& input = context.input(0);
    const std::int64_t width = input.shape().back();
    const std::int64_t rows = std::ssize(classes);
    const std::int64_t each = std::ssize(scores) / rows;
    const std::int64_t fitting =
        std::min(kMostFeatures / (width + 1), kMostTemporaries / (temporaries_per_row() + 1));
    const std::int64_t band = std::clamp<std::int64_t>(fitting, 1, std::min(rows, kMostRows));
    Tensor features(ElementType::kFloat64, {band, width});
    for (std::int64_t first = 0; first < rows; first += band) {
      check_stop();
      const std::int64_t count = std::min(band, rows - first);
      widen_to_doubles(input.type(),
                       advance(input.data(), input.type(), (first_row + first) * width),
                       features.elements<double>().first(count * width), context.routines());
      predict({context, features.elements<double>().data(), count, width},
              scores.subspan(first * each, count * each), classes.subspan(first, count));
    }
  }
};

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
  double cost() const { return 0.25 * static_cast<double>(elements_.size()); }

  void expect_width(std::int64_t width) const {
    if (width != width_) {
      fail(ErrorCode::kRunFailed, "a row has {} features, but the model takes {}", width, width_);
    }
  }

  /// Reads the weights as one row for each of a sample's first `count` scores, each as long as the
  /// sample. `intercepts` is empty, or has `count` numbers.
  void score(const Samples& samples, std::int64_t count, const std::vector<double>& intercepts,
             std::span<double> scores) const {
    const std::int64_t stride = std::ssize(scores) / samples.count;
    samples.multiply(elements_.data(), samples.width, count, scores.data(), stride);
    for (std::int64_t sample = 0; sample < samples.count; ++sample) {
      for (std::int64_t index = 0; index < std::ssize(intercepts); ++index) {
        scores[sample * stride + index] += intercepts[index];
      }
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
