// SVMClassifier and SVMRegressor. ONNX gives their attributes no formulas: they are libsvm's.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/function_ref.h"
#include "base/memory.h"
#include "numerics/dot.h"
#include "numerics/math.h"
#include "ops/core/registry.h"
#include "ops/elementwise/array_math.h"
#include "ops/elementwise/routines.h"
#include "ops/linear/in_place.h"
#include "ops/ml/linear_weights.h"
#include "ops/ml/predictor.h"

namespace samebit::ops {
namespace {

/// Nanoseconds for the function that makes a kernel of a product.
constexpr double kKernelCost = 20;

double row_dot(std::span<const double> first, const double* second) {
  return numerics::dot(std::ssize(first), first.data(), 1, second, 1);
}

double euclidean_length(const double* numbers, std::int64_t count, const Routines& routines) {
  return std::sqrt(
      ArrayMath<double>(routines).sum_of_squared_distances({numbers, numbers + count}, 0));
}

/// How far a decision from estimated kernels may lie from the definition's, for each unit of the
/// kernels' Euclidean length.
///
/// Each kernel is within kTanhError of the definition's. In both sums, a term is also rounded by
/// the rest of its block, the later blocks, and the addition of another class's share. The terms'
/// magnitudes add up to no more than the product of the weights' length and the kernels'.
double estimate_error(const LinearWeights& weights) {
  const std::int64_t roundings = numerics::kDotBlock + weights.width() / numerics::kDotBlock + 4;
  return (kTanhError + 0x1p-52 * static_cast<double>(roundings)) *
         euclidean_length(weights.row(0), weights.rows() * weights.width(), no_routines());
}

/// Whether all numbers within `error` of the decision round to one float32, other than zero. The
/// second part of the margin is for the addition of the intercept, and for anything that
/// underflowed.
bool is_settled(double decision, double error) {
  const double margin = error + 0x1p-50 * std::abs(decision);
  const auto low = static_cast<float>(decision - margin);
  return low == static_cast<float>(decision + margin) && low != 0;
}

class SvmKernel {
 public:
  explicit SvmKernel(Setup& setup)
      : type_(setup.choice<Type>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})) {
    const std::vector<double> parameters = reals(setup, "kernel_params");
    if (!parameters.empty()) {
      expect_length("kernel_params", parameters.size(), 3);
      gamma_ = parameters[0];
      offset_ = parameters[1];
      degree_ = parameters[2];
    }
  }

  /// Makes the decisions of some rows from their kernels.
  using Weigh = FunctionRef<void(const Samples& kernels, std::span<double> decisions)>;

  /// Weighs the kernel of each row with each support vector. If only the signs of the decisions and
  /// their roundings to float32 matter, `error` is the weights' estimate_error(). Estimates of the
  /// kernels then serve for all rows that they settle.
  void decide(const Samples& features, const LinearWeights& vectors, std::optional<double> error,
              Weigh weigh, std::span<double> decisions) const {
    Context& context = features.context;
    const std::int64_t width = vectors.rows();
    const auto decide_exactly = [&](const Samples& rows, std::span<double> results) {
      Tensor values = arguments(rows, vectors);
      apply(values.elements<double>(), context.routines());
      weigh({context, values.elements<double>().data(), rows.count, width}, results);
    };
    const ElementLoop loop = error ? estimating_loop(context.routines()) : nullptr;
    if (loop == nullptr) {
      decide_exactly(features, decisions);
      return;
    }

    Tensor estimates = arguments(features, vectors);
    estimate(loop, estimates.elements<double>());
    const double* kernels = estimates.elements<double>().data();
    weigh({context, kernels, features.count, width}, decisions);
    const std::int64_t each = std::ssize(decisions) / features.count;
    for (const std::int64_t row : stoppable(features.count, width + each)) {
      const std::span<double> own = decisions.subspan(row * each, each);
      // No tanh is larger than 1.
      const double own_error =
          *error * (type_ == Type::kSigmoid
                        ? std::sqrt(static_cast<double>(width))
                        : euclidean_length(kernels + row * width, width, context.routines()));
      if (!std::ranges::all_of(own, [=](double one) { return is_settled(one, own_error); })) {
        decide_exactly({context, features.data + row * features.stride, 1, features.width}, own);
      }
    }
  }

 private:
  enum class Type : std::uint8_t { kLinear, kPolynomial, kRadial, kSigmoid };

  /// What the kernel's function is applied to.
  Tensor arguments(const Samples& features, const LinearWeights& vectors) const {
    Tensor result(ElementType::kFloat64, {features.count, vectors.rows()});
    const std::span<double> values = result.elements<double>();
    features.multiply(vectors.row(0), vectors.width(), vectors.rows(), values.data(),
                      vectors.rows(),
                      type_ == Type::kRadial ? ProductTerm::kFusedDistance : ProductTerm::kProduct);
    const ArrayMath<double> math(features.context.routines());
    if (type_ == Type::kRadial) {
      math.scale_and_shift(values, -gamma_, -0.0, values.data());
    } else if (type_ != Type::kLinear) {
      math.scale_and_shift(values, gamma_, offset_, values.data());
    }
    return result;
  }

  void apply(std::span<double> values, const Routines& routines) const {
    if (type_ == Type::kPolynomial) {
      raise_in_place(values, degree_, routines);
    } else if (type_ != Type::kLinear) {
      apply_in_place(type_ == Type::kRadial ? Primitive::kExp : Primitive::kTanh, values, routines);
    }
  }

  /// Null if the kernel has no estimate. A small whole power is multiplied out, which is far more
  /// accurate than kTanhError.
  ElementLoop estimating_loop(const Routines& routines) const {
    constexpr double kHighestDegree = 16;
    if (type_ == Type::kSigmoid) {
      return find_loop(routines, ElementOperation::kEstimatedTanh, ElementType::kFloat64);
    }
    const bool is_small_power = type_ == Type::kPolynomial && degree_ >= 2 &&
                                degree_ <= kHighestDegree && degree_ == std::floor(degree_);
    return is_small_power ? find_loop(routines, Primitive::kMul, ElementType::kFloat64) : nullptr;
  }

  void estimate(ElementLoop loop, std::span<double> values) const {
    // A piece stays in the L1 cache for all passes.
    constexpr std::int64_t kPiece = 1024;
    const int passes = type_ == Type::kPolynomial ? static_cast<int>(degree_) - 1 : 1;
    std::array<double, kPiece> power;  // NOLINT(*-member-init): each pass fills it for the next.
    for (const std::int64_t piece :
         stoppable(divide_rounding_up<std::int64_t>(std::ssize(values), kPiece), kPiece)) {
      const std::int64_t first = piece * kPiece;
      double* own = &values[first];
      for (int pass = 0; pass < passes; ++pass) {
        const std::array<const void*, 2> inputs{own, pass == 0 ? own : power.data()};
        loop(inputs.data(), std::min<std::int64_t>(kPiece, std::ssize(values) - first),
             pass + 1 == passes ? own : power.data());
      }
    }
  }

  Type type_;
  double gamma_ = 0;
  double offset_ = 0;
  double degree_ = 0;
};

class SvmRegressor : public Predictor {
 public:
  explicit SvmRegressor(Setup& setup)
      : Predictor(setup),
        kernel_(setup),
        is_one_class_(setup.flag("one_class")),
        weights_(setup, "coefficients", 1),
        intercepts_(reals(setup, "rho")) {
    expect_length("rho", intercepts_.size(), 1);
    setup.ignore("support_vectors");
    if (const std::int64_t count = setup.integer("n_supports", 0); count != 0) {
      vectors_.emplace(setup, "support_vectors", count);
      expect_length("coefficients", weights_.width(), count);
    }
    if (transform() == PostTransform::kNone) {
      error_ = estimate_error(weights_);
    }
  }

 private:
  const LinearWeights& first_layer() const { return vectors_ ? *vectors_ : weights_; }

  std::int64_t score_count(std::int64_t width) const override {
    first_layer().expect_width(width);
    return 1;
  }

  double row_cost() const override {
    return first_layer().cost() + kKernelCost * static_cast<double>(first_layer().rows());
  }

  std::int64_t temporaries_per_row() const override { return first_layer().rows(); }

  void predict(const Samples& features, std::span<double> scores,
               std::span<std::size_t> /*classes*/) const override {
    const auto weigh = [&](const Samples& samples, std::span<double> decisions) {
      weights_.score(samples, 1, intercepts_, decisions);
    };
    if (vectors_) {
      kernel_.decide(features, *vectors_, error_, weigh, scores);
    } else {
      weigh(features, scores);
    }
    if (is_one_class_) {
      std::ranges::transform(scores, scores.begin(),
                             [](double score) { return score > 0 ? 1.0 : -1.0; });
    }
  }

  SvmKernel kernel_;
  bool is_one_class_;
  LinearWeights weights_;
  std::vector<double> intercepts_;
  std::optional<LinearWeights> vectors_;
  /// For SvmKernel::decide().
  std::optional<double> error_;
};

/// Class probabilities from `wins[i * n + j]`, the probability of class i given that it is i or j.
/// This is the second method of Wu, Lin and Weng, which minimises p'Qp one coordinate at a time.
/// The loose stopping rule is libsvm's, and must stay so to give the probabilities that it gives.
void couple_pairs(const std::vector<double>& wins, std::span<double> probabilities) {
  const std::size_t count = probabilities.size();
  std::vector<double> quadratic(count * count);
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t column = 0; column < count; ++column) {
      if (column != row) {
        const double loss = wins[column * count + row];
        quadratic[row * count + row] += loss * loss;
        quadratic[row * count + column] = -loss * wins[row * count + column];
      }
    }
  }
  std::vector<double> gradient(count);
  const auto evaluate = [&] {
    for (std::size_t row = 0; row < count; ++row) {
      gradient[row] = row_dot(probabilities, &quadratic[row * count]);
    }
    return row_dot(probabilities, gradient.data());
  };
  std::ranges::fill(probabilities, 1.0 / count);
  for (std::size_t sweep = 0; sweep < std::max<std::size_t>(100, count); ++sweep) {
    double objective = evaluate();
    const auto is_far = [&](double slope) { return std::abs(slope - objective) >= 0.005 / count; };
    if (std::ranges::none_of(gradient, is_far) && !std::isnan(objective)) {
      return;
    }
    for (std::size_t row = 0; row < count; ++row) {
      const double step = (objective - gradient[row]) / quadratic[row * count + row];
      probabilities[row] += step;
      for (std::size_t column = 0; column < count; ++column) {
        probabilities[column] /= 1 + step;
        gradient[column] = (gradient[column] + step * quadratic[row * count + column]) / (1 + step);
      }
      objective = row_dot(probabilities, gradient.data());
    }
  }
}

/// With support vectors: one decision for each pair of classes, and the class with most wins.
class PairwiseSvm : public Predictor {
 public:
  explicit PairwiseSvm(Setup& setup)
      : Predictor(setup, "classlabels_ints"),
        kernel_(setup),
        starts_(read_starts(setup)),
        vectors_(setup, "support_vectors", starts_.back()),
        weights_(setup, "coefficients", class_count() - 1),
        intercepts_(reals(setup, "rho")),
        slopes_(reals(setup, "prob_a")),
        offsets_(reals(setup, "prob_b")) {
    expect_length("vectors_per_class", starts_.size() - 1, class_count());
    if (weights_.width() != vectors_.rows()) {
      fail(ErrorCode::kInvalidModel, "it has coefficients for {} support vectors, but {} vectors",
           weights_.width(), vectors_.rows());
    }
    expect_length("rho", intercepts_.size(), class_count() * (class_count() - 1) / 2);
    expect_length("prob_b", offsets_.size(), slopes_.size());
    if (!slopes_.empty()) {
      expect_length("prob_a", slopes_.size(), intercepts_.size());
    } else if (transform() == PostTransform::kNone) {
      error_ = estimate_error(weights_);
    }
  }

 private:
  static Ints read_starts(Setup& setup) {
    Ints starts = {0};
    for (const std::int64_t count : setup.integers("vectors_per_class")) {
      if (count < 0 || count > numerics::kHighest<std::int64_t> - starts.back()) {
        fail(ErrorCode::kInvalidModel, "attribute 'vectors_per_class' cannot hold {}", count);
      }
      starts.push_back(starts.back() + count);
    }
    return starts;
  }

  std::int64_t score_count(std::int64_t width) const override {
    vectors_.expect_width(width);
    return slopes_.empty() && class_count() > 2 ? intercepts_.size() : class_count();
  }

  double row_cost() const override {
    return vectors_.cost() + weights_.cost() + kKernelCost * static_cast<double>(vectors_.rows());
  }

  std::int64_t temporaries_per_row() const override {
    return vectors_.rows() + 2 * (weights_.rows() + 1) * weights_.rows();
  }

  void predict(const Samples& features, std::span<double> scores,
               std::span<std::size_t> classes) const override {
    const std::int64_t pairs = std::ssize(intercepts_);
    Tensor all_decisions(ElementType::kFloat64, {features.count, pairs});
    const std::span<double> decisions = all_decisions.elements<double>();
    kernel_.decide(
        features, vectors_, error_,
        [this](const Samples& kernels, std::span<double> results) { weigh(kernels, results); },
        decisions);
    const std::size_t each = scores.size() / classes.size();
    for (const std::size_t row : stoppable(classes.size(), 40 * pairs)) {
      classes[row] = vote(&decisions[row * pairs], scores.subspan(row * each, each));
    }
  }

  void weigh(const Samples& kernels, std::span<double> decisions) const {
    // A class's vectors have a row of weights for each other class, and so add a share to its
    // decision against that class.
    const std::int64_t others = weights_.rows();
    const std::int64_t stride = (others + 1) * others;
    Tensor all_shares(ElementType::kFloat64, {kernels.count, stride});
    double* shares = all_shares.elements<double>().data();
    for (const std::int64_t own : stoppable(others + 1, 100)) {
      const Samples part{kernels.context, kernels.data + starts_[own], kernels.count,
                         starts_[own + 1] - starts_[own], kernels.stride};
      part.multiply(weights_.row(0) + starts_[own], weights_.width(), others, shares + own * others,
                    stride);
    }
    auto decision = decisions.begin();
    for (const std::int64_t row : stoppable(kernels.count, stride)) {
      const double* own = shares + row * stride;
      auto intercept = intercepts_.begin();
      for (std::int64_t first = 0; first < others; ++first) {
        for (std::int64_t second = first + 1; second <= others; ++second) {
          *decision++ =
              own[first * others + second - 1] + own[second * others + first] + *intercept++;
        }
      }
    }
  }

  /// Writes a row's scores, and returns its class.
  std::size_t vote(const double* decisions, std::span<double> scores) const {
    const std::size_t count = class_count();
    Ints votes(count);
    std::vector<double> wins(slopes_.empty() ? 0 : count * count);
    std::size_t pair = 0;
    for (std::size_t first = 0; first < count; ++first) {
      for (std::size_t second = first + 1; second < count; ++second, ++pair) {
        const double decision = decisions[pair];
        ++votes[decision > 0 ? first : second];
        if (slopes_.empty()) {
          scores[pair] = decision;
        } else {
          const double win = numerics::sigmoid(-(decision * slopes_[pair] + offsets_[pair]));
          wins[first * count + second] = std::clamp(win, 1e-7, 1 - 1e-7);
          wins[second * count + first] = 1 - wins[first * count + second];
        }
      }
    }
    if (!slopes_.empty()) {
      couple_pairs(wins, scores);
    } else if (count == 2) {
      mirror_score(scores);
    }
    return std::ranges::max_element(votes) - votes.begin();
  }

  SvmKernel kernel_;
  /// Class i has the support vectors from `starts_[i]` up to `starts_[i + 1]`.
  Ints starts_;
  LinearWeights vectors_;
  LinearWeights weights_;
  std::vector<double> intercepts_;
  /// Platt's scaling of each decision, if the scores are to be probabilities.
  std::vector<double> slopes_;
  std::vector<double> offsets_;
  /// For SvmKernel::decide().
  std::optional<double> error_;
};

/// Without support vectors: a row of weights for each class.
class LinearSvm : public Predictor {
 public:
  explicit LinearSvm(Setup& setup)
      : Predictor(setup, "classlabels_ints"),
        weights_(setup, "coefficients", class_count()),
        intercepts_(reals(setup, "rho")) {
    for (const char* name :
         {"kernel_type", "kernel_params", "support_vectors", "prob_a", "prob_b"}) {
      setup.ignore(name);
    }
    if (intercepts_.size() == 1) {
      intercepts_ = std::vector<double>(class_count(), intercepts_.front());
    }
    expect_length("rho", intercepts_.size(), class_count());
  }

 private:
  std::int64_t score_count(std::int64_t width) const override {
    weights_.expect_width(width);
    return class_count();
  }

  double row_cost() const override { return weights_.cost(); }

  void predict(const Samples& features, std::span<double> scores,
               std::span<std::size_t> classes) const override {
    weights_.score(features, weights_.rows(), intercepts_, scores);
    for (std::size_t row = 0; row < classes.size(); ++row) {
      classes[row] = best_class(scores.subspan(row * class_count(), class_count()));
    }
  }

  LinearWeights weights_;
  std::vector<double> intercepts_;
};

std::unique_ptr<Operator> create_svm_classifier(Setup& setup) {
  const Ints counts = setup.integers("vectors_per_class");
  if (std::ranges::count(counts, 0) == std::ssize(counts)) {
    return std::make_unique<LinearSvm>(setup);
  }
  return std::make_unique<PairwiseSvm>(setup);
}

}  // namespace

void register_svm(Registry& registry) {
  registry.add("ai.onnx.ml.SVMClassifier", create_svm_classifier);
  registry.add<SvmRegressor>("ai.onnx.ml.SVMRegressor");
}

}  // namespace samebit::ops
