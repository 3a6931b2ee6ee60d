#include "ops/normalization/normalization.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/stoppable.h"
#include "numerics/cast.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/elementwise/array_math.h"
#include "ops/normalization/standardise.h"

namespace samebit::ops {
namespace {

/// Output 0, or a stand-in for it if the node asks only for statistics.
Tensor normalised_output(Context& context) {
  const Tensor& input = context.input(0);
  return output_or_scratch(context, 0, input.type(), input.shape());
}

/// Rounds a statistic into an optional output, whose type need not be that of the data.
void store(Context& context, std::size_t output, std::int64_t index, double value) {
  if (!context.has_output(output)) {
    return;
  }
  Tensor& tensor = context.output(output);
  dispatch_float(tensor.type(),
                 [&]<class T>() { tensor.elements<T>()[index] = static_cast<T>(value); });
}

/// An element of a float tensor of either precision, rounded to T.
template <class T>
T load(const Tensor& tensor, std::int64_t index) {
  return static_cast<T>(tensor.type() == ElementType::kFloat32 ? tensor.elements<float>()[index]
                                                               : tensor.elements<double>()[index]);
}

/// Layer normalisation without a mean or a bias. The output has the type of the scale. Under the
/// name SimplifiedLayerNormalization, it may give the inverse deviations too.
class RmsNormalization : public RowNormalization {
 public:
  RmsNormalization(Setup& setup, bool has_statistic) : RowNormalization(setup, Centring::kNone) {
    setup.expect_inputs(2);
    setup.input(0, kFloatTypes);
    setup.set_output(0, setup.input(1, kFloatTypes));
    const std::optional<ElementType> stash_type = setup.element_type("stash_type", kFloatTypes);
    if (has_statistic) {
      setup.set_output(1, stash_type.value_or(ElementType::kFloat32));
    }
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    expect_broadcasts_to(shapes.input(1), input, "the scale", "the input's");
    shapes.set_output(0, input);
    shapes.set_output(1, statistics_shape(input, resolve_axis(axis(), input.rank())));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const Tensor& scale = context.input(1);
    Tensor output = output_or_scratch(context, 0, scale.type(), input.shape());
    const bool converts = input.type() != output.type();
    Tensor standard = converts ? Tensor(input.type(), input.shape()) : output;
    const RowStatistics statistics = standardise_rows(input, standard, context.threads());
    store_statistic(statistics.inverse_deviations, context, 1);
    if (converts) {
      numerics::cast_into(standard, output);
    }
    scale_and_shift(output, scale, nullptr, context.threads());
  }
};

/// y = x * scale + shift, from index `begin` up to `end` of the shape (batch, features, rest).
template <class T>
void scale_features(const T* x, std::int64_t begin, std::int64_t end, std::int64_t rest,
                    std::span<T> scales, std::span<T> shifts, T* y, const ArrayMath<T>& math) {
  const std::int64_t features = std::ssize(scales);
  while (begin < end) {
    const std::int64_t feature = begin / rest % features;
    const std::int64_t count =
        std::min(end - begin, rest == 1 ? features - feature : rest - begin % rest);
    if (rest == 1) {
      for (std::int64_t index = 0; index < count; ++index) {
        y[begin + index] = x[begin + index] * scales[feature + index] + shifts[feature + index];
      }
    } else {
      math.scale_and_shift({x + begin, x + begin + count}, scales[feature], shifts[feature],
                           y + begin);
    }
    begin += count;
  }
}

/// y = x * scale' + shift, where scale' = scale / sqrt(variance + epsilon) and
/// shift = bias - mean * scale'. In training, the mean and the variance are those of the batch.
class BatchNormalization : public Operator {
 public:
  explicit BatchNormalization(Setup& setup)
      : epsilon_(setup.real("epsilon", 1e-5F)), momentum_(setup.real("momentum", 0.9F)) {
    setup.expect_inputs(5);
    setup.set_output(0, setup.input(0, kFloatTypes));
    setup.input(kBias, {setup.input(kScale, kFloatTypes)});
    const ElementType statistics_type = setup.input(kVariance, {setup.input(kMean, kFloatTypes)});
    bool gives_statistics = false;
    for (std::size_t output = 1; output < (setup.opset() < 14 ? 5 : 3); ++output) {
      setup.set_output(output, statistics_type);
      gives_statistics = gives_statistics || setup.has_output(output);
    }
    // Before opset 14, the outputs say whether the node trains.
    is_training_ = setup.opset() < 14 ? gives_statistics : setup.flag("training_mode");
    if (gives_statistics && !is_training_) {
      fail(ErrorCode::kInvalidModel, "it has outputs for statistics, but 'training_mode' is not 1");
    }
    if (setup.opset() < 7) {
      setup.ignore("is_test");
    }
    if (setup.opset() < 9) {
      // Before opset 7 the stored statistics are per channel whatever this attribute says.
      is_per_channel_ = setup.flag("spatial", true) || (setup.opset() < 7 && !is_training_);
    }
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Shape features = feature_shape(input);
    for (const Input index : {kScale, kBias, kMean, kVariance}) {
      if (shapes.input(index) != features) {
        fail(ErrorCode::kRunFailed, "input {} has shape {}, but data of shape {} needs {}",
             static_cast<int>(index), shapes.input(index), input, features);
      }
    }
    for (std::size_t output = 0; output < shapes.output_count(); ++output) {
      shapes.set_output(output, output == 0 ? input : features);
    }
  }

  void run(Context& context) const override {
    dispatch_float(context.input(0).type(), [&]<class T>() { normalise<T>(context); });
  }

  Expression program(const KnownInputs& inputs) const override {
    std::vector<Tensor> vectors;
    for (const Input input : {kScale, kBias, kMean, kVariance}) {
      const std::optional<Tensor> vector = inputs.constant(input);
      if (is_training_ || !is_per_channel_ || !vector || vector->type() != ElementType::kFloat32 ||
          (!vectors.empty() && vector->size() != vectors[0].size())) {
        return {};
      }
      vectors.push_back(*vector);
    }
    std::vector<float> scales;
    std::vector<float> shifts;
    for (std::int64_t channel = 0; channel < vectors[0].size(); ++channel) {
      const auto at = [&](Input input) {
        return vectors[input - kScale].elements<float>()[channel];
      };
      scales.push_back(at(kScale) / std::sqrt(at(kVariance) + epsilon_));
      shifts.push_back(at(kBias) - at(kMean) * scales.back());
    }
    return Expression::input(0) * Expression::by_channel(std::move(scales)) +
           Expression::by_channel(std::move(shifts));
  }

 private:
  enum Input : std::uint8_t { kScale = 1, kBias, kMean, kVariance };

  Shape feature_shape(const Shape& input) const {
    if (input.rank() == 0) {
      fail(ErrorCode::kRunFailed, "the input is a scalar, but needs a batch axis");
    }
    return input.rank() == 1 ? Shape{1} : input.slice(1, is_per_channel_ ? 2 : input.rank());
  }

  /// Replaces `mean` and `variance`, the stored statistics, by those of the batch, and gives the
  /// outputs that hold them. `x` has the shape (batch, features, rest).
  template <class T>
  void measure(Context& context, const Tensor& x, Tensor& mean, Tensor& variance) const {
    const std::int64_t features = x.shape()[1];
    const std::int64_t count = x.shape()[0] * x.shape()[2];
    const Tensor rows = transposed(x, {1, 0, 2}, context.threads());
    mean = Tensor(x.type(), {features});
    variance = Tensor(x.type(), {features});
    const ArrayMath<T> math(context.routines());
    const auto mean_of = [count](T sum) { return count == 0 ? 0 : sum / static_cast<T>(count); };
    const auto measure_features = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t feature = begin; feature < end; ++feature) {
        const auto row = rows.elements<T>().subspan(feature * count, count);
        const T centre = mean_of(math.sum(row));
        mean.elements<T>()[feature] = centre;
        variance.elements<T>()[feature] = mean_of(math.sum_of_squared_distances(row, centre));
      }
    };
    context.threads().for_ranges(features, 50 + 0.5 * static_cast<double>(count), measure_features);

    dispatch_float(context.input(kMean).type(), [&]<class Stored>() {
      const Stored momentum = momentum_;
      const auto update = [&](Input stored, const Tensor& measured, std::size_t output) {
        for (const std::int64_t feature : stoppable(measured.size())) {
          const auto old = load<Stored>(context.input(stored), feature);
          const auto current = load<Stored>(measured, feature);
          store(context, output, feature, old * momentum + current * (1 - momentum));
          store(context, output + 2, feature, current);
        }
      };
      update(kMean, mean, 1);
      update(kVariance, variance, 2);
    });
  }

  template <class T>
  void normalise(Context& context) const {
    const Tensor& input = context.input(0);
    const std::int64_t features = context.input(kScale).size();
    const std::int64_t batch = input.shape()[0];
    const std::int64_t rest = input.size() == 0 ? 0 : input.size() / batch / features;
    const Tensor x = input.reshaped({batch, features, rest});
    Tensor y = normalised_output(context).reshaped(x.shape());
    Tensor mean = context.input(kMean);
    Tensor variance = context.input(kVariance);
    if (is_training_) {
      measure<T>(context, x, mean, variance);
    }
    Tensor scales(x.type(), {features, 1});
    Tensor shifts(x.type(), {features, 1});
    for (const std::int64_t feature : stoppable(features)) {
      const T scale = load<T>(context.input(kScale), feature) /
                      std::sqrt(load<T>(variance, feature) + epsilon_);
      scales.elements<T>()[feature] = scale;
      shifts.elements<T>()[feature] =
          load<T>(context.input(kBias), feature) - load<T>(mean, feature) * scale;
    }
    const auto apply = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      scale_features(x.elements<T>().data(), begin, end, rest, scales.elements<T>(),
                     shifts.elements<T>(), y.elements<T>().data(),
                     ArrayMath<T>(context.routines()));
    };
    context.threads().for_ranges(x.size(), 0.2, apply);
  }

  float epsilon_;
  float momentum_;
  bool is_training_ = false;
  /// If false, every element of a sample has statistics of its own.
  bool is_per_channel_ = true;
};

}  // namespace

RowStatistics RowNormalization::standardise_rows(const Tensor& input, Tensor& output,
                                                 ThreadTeam& threads) const {
  const Shape rows = input.shape().slice(0, resolve_axis(axis_, input.rank()));
  return standardise(input, rows.element_count(), centring_, epsilon_, output, threads);
}

LayerNormalization::LayerNormalization(Setup& setup) : RowNormalization(setup, Centring::kMean) {
  setup.expect_inputs(2, 3);
  const ElementType type = setup.common_type(kFloatTypes);
  const ElementType statistics_type =
      setup.element_type("stash_type", kFloatTypes - TypeSet{ElementType::kFloat16})
          .value_or(ElementType::kFloat32);
  setup.set_output(0, type);
  setup.set_output(1, statistics_type);
  setup.set_output(2, statistics_type);
}

void LayerNormalization::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const Shape statistics = statistics_shape(input, resolve_axis(axis(), input.rank()));
  expect_broadcasts_to(shapes.input(1), input, "the scale", "the input's");
  if (shapes.has_input(2)) {
    expect_broadcasts_to(shapes.input(2), input, "the bias", "the input's");
  }
  shapes.set_output(0, input);
  shapes.set_output(1, statistics);
  shapes.set_output(2, statistics);
}

void LayerNormalization::run(Context& context) const {
  const Tensor& input = context.input(0);
  Tensor output = normalised_output(context);
  const RowStatistics statistics = standardise_rows(input, output, context.threads());
  store_statistic(statistics.means, context, 1);
  store_statistic(statistics.inverse_deviations, context, 2);
  scale_and_shift(output, context.input(1), context.has_input(2) ? &context.input(2) : nullptr,
                  context.threads());
}

void register_normalization(Registry& registry) {
  registry.add<BatchNormalization>("BatchNormalization");
  registry.add<LayerNormalization>("LayerNormalization");
  registry.add<RmsNormalization, false>("RMSNormalization");
  registry.add<RmsNormalization, true>("SimplifiedLayerNormalization");
}

}  // namespace samebit::ops
