// Normalisation of images and vectors: by instance, by group of channels, by neighbouring channels,
// by norm, and by mean and variance along any axes.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/stoppable.h"
#include "numerics/math.h"
#include "ops/core/bent_operands.h"
#include "ops/core/registry.h"
#include "ops/core/rows.h"
#include "ops/elementwise/elementwise.h"
#include "ops/normalization/early_mean_variance.h"
#include "ops/normalization/lp_normalization.h"
#include "ops/normalization/standardise.h"
#include "ops/reduce/reduce.h"

namespace samebit::ops {
namespace {

enum class Grouping : std::uint8_t { kEachChannel, kByAttribute };

/// InstanceNormalization is the case in which each channel is a group.
class GroupNormalization : public Operator {
 public:
  GroupNormalization(Setup& setup, Grouping grouping) : epsilon_(setup.real("epsilon", 1e-5F)) {
    setup.expect_inputs(3);
    setup.set_output(0, setup.common_type(kFloatTypes));
    if (grouping == Grouping::kByAttribute) {
      groups_ = setup.integer_within("num_groups", {.least = 1});
      scales_by_group_ = setup.opset() < 21;
      setup.element_type("stash_type", kFloatTypes);
    }
  }

  void infer(Shapes& shapes) const override {
    const std::int64_t channels = channels_of(shapes.input(0));
    if (groups_ && channels % *groups_ != 0) {
      fail(ErrorCode::kRunFailed, "{} channels do not make {} equal groups", channels, *groups_);
    }
    const Shape expected = {scales_by_group_ ? *groups_ : channels};
    for (const std::size_t index : {1, 2}) {
      const char* name = index == 1 ? "scale" : "bias";
      if (groups_ ? !is_list_of(expected[0], shapes.input(index), name)
                  : shapes.input(index) != expected) {
        fail(ErrorCode::kRunFailed, "the {} has shape {}, but must have {}: one for each {}", name,
             shapes.input(index), expected,
             scales_by_group_ ? "group, before opset 21" : "channel");
      }
    }
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::int64_t batch = input.shape()[0];
    const std::int64_t scales = context.input(1).size();
    Tensor output = context.output(0).reshaped({batch, scales, input.size() / batch / scales});
    standardise(input, batch * groups_.value_or(input.shape()[1]), Centring::kMean, epsilon_,
                output, context.threads());
    const Tensor bias = context.input(2).reshaped({scales, 1});
    scale_and_shift(output, context.input(1).reshaped({scales, 1}), &bias, context.threads());
  }

 private:
  float epsilon_;
  std::optional<std::int64_t> groups_;
  bool scales_by_group_ = false;
};

class LocalResponseNormalization : public Operator {
 public:
  explicit LocalResponseNormalization(Setup& setup)
      : alpha_(setup.real("alpha", 1e-4F)),
        beta_(setup.real("beta", 0.75F)),
        bias_(setup.real("bias", 1)),
        size_(setup.integer_within("size", {.least = 1})) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    channels_of(shapes.input(0));
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    dispatch_float(input.type(), [&]<class T>() {
      map_rows<T>(input, split_at(input.shape(), 1, 2), context.output(0), context.threads(),
                  4 * kCostlyElement, [this](Row<const T> x, Row<T> y) { normalise(x, y); });
    });
  }

 private:
  template <class T>
  void normalise(Row<const T> x, Row<T> y) const {
    const T factor = alpha_ / static_cast<T>(size_);
    for (const std::int64_t channel : stoppable(x.length, std::min(size_, x.length))) {
      const std::int64_t first = channel - std::min(channel, (size_ - 1) / 2);
      const std::int64_t last = channel + std::min(x.length - 1 - channel, size_ / 2);
      T squares = 0;
      for (std::int64_t neighbour = first; neighbour <= last; ++neighbour) {
        squares += x[neighbour] * x[neighbour];
      }
      y[channel] = x[channel] / numerics::pow(bias_ + factor * squares, T{beta_});
    }
  }

  float alpha_;
  float beta_;
  float bias_;
  std::int64_t size_;
};

/// The reduction of `input` under a shape that broadcasts to it.
Tensor reduce_keeping_axes(Reduction reduction, const Tensor& input,
                           const std::vector<bool>& reduced, ThreadTeam& threads) {
  Tensor result(input.type(), reduced_shape(input.shape(), reduced, true));
  reduce(reduction, input, reduced, result, threads);
  return result;
}

class MeanVarianceNormalization : public Operator {
 public:
  explicit MeanVarianceNormalization(Setup& setup)
      : axes_(setup.find<Ints>("axes").value_or(Ints{0, 2, 3})),
        epsilon_(setup.real("epsilon", 1e-9F)) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    reduced_axes(shapes.input(0).rank());
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    ThreadTeam& threads = context.threads();
    const std::vector<bool> reduced = reduced_axes(input.rank());
    const Tensor means = reduce_keeping_axes(Reduction::kMean, input, reduced, threads);
    dispatch_float(input.type(), [&]<class T>() {
      map_pairs<T>(input, means, output, threads, std::minus<T>());
      Tensor deviations = reduce_keeping_axes(Reduction::kSumSquare, output, reduced, threads);
      const std::int64_t count = input.size() / means.size();
      for (T& deviation : stoppable(deviations.elements<T>())) {
        deviation = std::sqrt(deviation / static_cast<T>(count)) + epsilon_;
      }
      map_pairs<T>(output, deviations, output, threads, std::divides<T>());
    });
  }

 private:
  std::vector<bool> reduced_axes(std::size_t rank) const {
    return axes_.empty() ? std::vector<bool>(rank, true) : mark_axis_set(axes_, rank);
  }

  Ints axes_;
  float epsilon_;
};

}  // namespace

LpNormalization::LpNormalization(Setup& setup) : axis_(setup.integer("axis", -1)) {
  norm_ = setup.integer_within("p", {1, 2}, 2) == 1 ? Reduction::kL1 : Reduction::kL2;
  setup.expect_inputs(1);
  setup.set_output(0, setup.input(0, kFloatTypes));
}

void LpNormalization::infer(Shapes& shapes) const {
  resolve_axis(axis_, shapes.input(0).rank());
  shapes.set_output(0, shapes.input(0));
}

void LpNormalization::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Tensor norms =
      reduce_keeping_axes(norm_, input, mark_axes({axis_}, input.rank()), context.threads());
  bool has_zero = false;
  dispatch_float(input.type(),
                 [&]<class T>() { has_zero = std::ranges::count(norms.elements<T>(), T{0}) > 0; });
  if (!has_zero && run_loop(context, Primitive::kDiv, {&input, &norms}, 2 * kCheapElement)) {
    return;
  }
  dispatch_float(input.type(), [&]<class T>() {
    map_pairs<T>(input, norms, context.output(0), context.threads(), [](T x, T norm) {
      // With no branch around the division, the compiler can use vectors.
      const bool is_zero = norm == 0;
      return (is_zero ? 0 : x) / (is_zero ? 1 : norm);
    });
  });
}

void register_channel_normalization(Registry& registry) {
  registry.add<GroupNormalization, Grouping::kByAttribute>("GroupNormalization");
  registry.add<GroupNormalization, Grouping::kEachChannel>("InstanceNormalization");
  registry.add<LocalResponseNormalization>("LRN");
  registry.add<LpNormalization>("LpNormalization");
  registry.add("MeanVarianceNormalization", create_mean_variance<MeanVarianceNormalization>,
               upgrade_mean_variance);
}

}  // namespace samebit::ops
