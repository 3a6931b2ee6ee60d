// Operators that sample a distribution. They work in float64, and round once to the output's type.
#include "ops/random/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "base/stoppable.h"
#include "numerics/cast.h"
#include "numerics/log_sum_exp.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// Nanoseconds, as ThreadTeam::for_ranges takes them.
constexpr double kDrawCost = 30;

/// A float seed counts by its bits.
std::optional<std::uint64_t> read_seed(Setup& setup) {
  const std::optional<float> seed = setup.find<float>("seed");
  if (!seed) {
    return std::nullopt;
  }
  return std::bit_cast<std::uint32_t>(*seed);
}

/// A tensor of `type` whose elements are `element(index)`, rounded.
Tensor generate(ElementType type, const Shape& shape, ThreadTeam& threads,
                FunctionRef<double(std::int64_t)> element) {
  Tensor values(ElementType::kFloat64, shape);
  const std::span<double> elements = values.elements<double>();
  threads.for_ranges(values.size(), kDrawCost,
                     [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                       for (std::int64_t index = begin; index < end; ++index) {
                         elements[index] = element(index);
                       }
                     });
  return numerics::cast(values, type);
}

/// The nearest number of a float type.
double rounded(double value, ElementType type) {
  if (kHalfTypes.contains(type)) {
    const numerics::FloatFormat& format = *numerics::format_of(type);
    return numerics::decode(format, numerics::encode(format, value));
  }
  return type == ElementType::kFloat32 ? static_cast<float>(value) : value;
}

class Uniform {
 public:
  Uniform(Setup& setup, ElementType type)
      : type_(type), low_(setup.real("low", 0)), high_(setup.real("high", 1)) {}

  double operator()(const numerics::RandomStream& stream, std::int64_t index) const {
    const double value = low_ + (high_ - low_) * stream.uniform(index);
    // Models rely on never getting `high`, as in log(1 - u).
    return rounded(value, type_) == rounded(high_, type_) ? low_ : value;
  }

 private:
  ElementType type_;
  double low_;
  double high_;
};

class Normal {
 public:
  Normal(Setup& setup, ElementType /*type*/)
      : mean_(setup.real("mean", 0)), scale_(setup.real("scale", 1)) {}

  double operator()(const numerics::RandomStream& stream, std::int64_t index) const {
    return mean_ + scale_ * stream.normal(index);
  }

 private:
  double mean_;
  double scale_;
};

enum class ShapeSource : std::uint8_t { kAttribute, kInput };

template <class Distribution>
class Sample : public RandomOperator {
 public:
  Sample(Setup& setup, ShapeSource source)
      : RandomOperator(setup, read_seed(setup)),
        type_(output_type(setup, source)),
        distribution_(setup, type_) {
    if (source == ShapeSource::kAttribute) {
      shape_ = Shape(setup.required<Ints>("shape"));
      shape_->element_count();  // Throws if no tensor can have this shape.
    }
    setup.set_output(0, type_);
  }

  void run(Context& context) const override {
    const numerics::RandomStream numbers = stream(context);
    context.set_output(
        0, generate(type_, shape_ ? *shape_ : context.input(0).shape(), context.threads(),
                    [&](std::int64_t index) { return distribution_(numbers, index); }));
  }

 private:
  static ElementType output_type(Setup& setup, ShapeSource source) {
    const std::optional<ElementType> type = setup.element_type("dtype", kFloatTypes);
    if (source == ShapeSource::kAttribute) {
      setup.expect_inputs(0);
      return type.value_or(ElementType::kFloat32);
    }
    setup.expect_inputs(1);
    setup.input(0, type ? TypeSet::all() : kFloatTypes);
    return type.value_or(setup.declared_input(0));
  }

  ElementType type_;
  Distribution distribution_;
  std::optional<Shape> shape_;
};

class Bernoulli : public RandomOperator {
 public:
  explicit Bernoulli(Setup& setup) : RandomOperator(setup, read_seed(setup)) {
    setup.expect_inputs(1);
    type_ = setup.element_type("dtype", kNumberTypes | TypeSet{ElementType::kBool})
                .value_or(setup.input(0, kFloatTypes));
    setup.set_output(0, type_);
  }

  void run(Context& context) const override {
    const numerics::RandomStream numbers = stream(context);
    const Tensor input = numerics::cast(context.input(0), ElementType::kFloat64);
    const std::span<const double> chances = input.elements<double>();
    context.set_output(0,
                       generate(type_, input.shape(), context.threads(), [&](std::int64_t index) {
                         return numbers.uniform(index) < chances[index] ? 1.0 : 0.0;
                       }));
  }

 private:
  ElementType type_;
};

class Multinomial : public RandomOperator {
 public:
  explicit Multinomial(Setup& setup)
      : RandomOperator(setup, read_seed(setup)),
        type_(setup.element_type("dtype", kIndexTypes).value_or(ElementType::kInt32)),
        samples_(setup.integer_within("sample_size", {.least = 0}, 1)) {
    setup.expect_inputs(1);
    setup.input(0, kFloatTypes);
    setup.set_output(0, type_);
  }

  void run(Context& context) const override {
    const Tensor scores = numerics::cast(context.input(0), ElementType::kFloat64);
    expect_rank(scores.shape(), 2, "the input");
    const numerics::RandomStream numbers = stream(context);
    const std::int64_t classes = scores.shape()[1];
    Tensor output(ElementType::kInt64, {scores.shape()[0], samples_});
    StopMeter meter;
    for (std::int64_t row = 0; row * samples_ < output.size(); ++row) {
      meter.add(classes);
      const std::vector<double> totals =
          running_weights(scores.elements<double>().subspan(row * classes, classes), row);
      for (std::int64_t index = row * samples_; index < (row + 1) * samples_; ++index) {
        meter.add(1);
        // A product with a number below 1 rounds to less than the total, so a class is found.
        output.elements<std::int64_t>()[index] =
            std::ranges::upper_bound(totals, numbers.uniform(index) * totals.back()) -
            totals.begin();
      }
    }
    context.set_output(0, numerics::cast(output, type_));
  }

 private:
  static std::vector<double> running_weights(std::span<const double> scores, std::int64_t row) {
    const auto largest = numerics::largest_of<double>(scores, std::ssize(scores));
    if (!std::isfinite(largest)) {
      fail(ErrorCode::kRunFailed, "row {} is no distribution: the largest of its {} scores is {}",
           row, scores.size(), largest);
    }
    std::vector<double> totals;
    totals.reserve(scores.size());
    double total = 0;
    for (const double score : stoppable(scores)) {
      total += numerics::softmax_weight(score - largest);
      totals.push_back(total);
    }
    return totals;
  }

  ElementType type_;
  std::int64_t samples_;
};

}  // namespace

RandomOperator::RandomOperator(Setup& setup, std::optional<std::uint64_t> seed) : seed_(seed) {
  setup.is_random();
}

numerics::RandomStream RandomOperator::stream(Context& context) const {
  const Randomness randomness = context.services().randomness();
  return {seed_.value_or(randomness.session_seed), randomness.place, randomness.run_index};
}

void register_random(Registry& registry) {
  registry.add<Bernoulli>("Bernoulli");
  registry.add<Multinomial>("Multinomial");
  registry.add<Sample<Normal>, ShapeSource::kAttribute>("RandomNormal");
  registry.add<Sample<Normal>, ShapeSource::kInput>("RandomNormalLike");
  registry.add<Sample<Uniform>, ShapeSource::kAttribute>("RandomUniform");
  registry.add<Sample<Uniform>, ShapeSource::kInput>("RandomUniformLike");
}

}  // namespace samebit::ops
