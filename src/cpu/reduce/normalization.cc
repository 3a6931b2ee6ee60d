// Layer normalisation and its relatives, as operators or decomposed. All are defined through the
// same formula, so one kernel serves them.

#include "ops/normalization/normalization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "cpu/reduce/normalization_kernels.h"
#include "cpu/reduce/reduction_kernels.h"
#include "cpu/step.h"
#include "fuse/normalization_pattern.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"
#include "ops/core/broadcast.h"
#include "ops/normalization/lp_normalization.h"

namespace samebit::cpu {
namespace {

using Skip = ops::SkipNormalization;

void normalize(const Kernels& kernels, const NormalizedRows& rows, Index count,
               ThreadTeam& threads) {
  threads.for_ranges(count, 15 + 0.2 * static_cast<double>(rows.length),
                     [&](Index begin, Index end, int /*worker*/) {
                       kernels.normalization->normalize(rows, begin, end);
                     });
}

Standardising method_of(ops::Centring centring) {
  return centring == ops::Centring::kMean ? Standardising::kCentred : Standardising::kUncentred;
}

struct Normalization {
  ValueId input;
  ValueId result;
  Standardising method;
  float epsilon;
  /// The axes of a row. With `spans_later_axes`, there is one, and all after it count too.
  Ints axes;
  bool spans_later_axes = false;
};

/// Layer or RMS normalisation. Its scale and bias are the first instructions of its tail.
class LayerStep final : public Step {
 public:
  LayerStep(const Kernels& kernels, Normalization normalization, Chain tail)
      : kernels_(kernels), normalization_(std::move(normalization)), tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(normalization_.input);
    if (shape.element_count() == 0) {
      return;  // Only the statistics, which nobody reads, have elements.
    }
    const RowLayout layout =
        normalization_.spans_later_axes
            ? rows_along(shape, ops::resolve_axis(normalization_.axes[0], shape.rank()),
                         shape.rank())
            : rows_along(shape, ops::mark_reduced_axes(normalization_.axes, shape.rank()));
    const Address input = binder.read(normalization_.input, layout.strides);
    // The constants of a decomposed normalisation may add an axis to a scalar, but to nothing else.
    const Shape& result = binder.shape(normalization_.result);
    const BoundOutput output = tail_.bind_output(
        binder, normalization_.result, shape.rank() == 0 ? rows_along(result, 0, 0) : layout);
    binder.emit(
        normalization_.method == Standardising::kCentred ? "layer normalization"
                                                         : "rms normalization",
        0, [=, this, rows = layout.rows, length = layout.columns](const Frame& frame) {
          normalize(kernels_,
                    {normalization_.method, normalization_.epsilon, length, frame.at<float>(input),
                     frame.at<float>(output.address), output.epilogue(frame)},
                    rows, frame.threads);
        });
    tail_.bind_rest(binder, output.applied_instructions);
  }

 private:
  const Kernels& kernels_;
  Normalization normalization_;
  Chain tail_;
};

/// LpNormalization along the last axis, as Qwen3.5 applies it to queries and keys.
class LpStep final : public NodeStep<ops::LpNormalization> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const Index length = shape.back();
    if (ops::resolve_axis(op_.axis(), shape.rank()) + 1 != shape.rank() ||
        length > StopMeter::kWorkBetweenChecks) {
      bind_as_defined(binder);
      return;
    }
    const Index rows = shape.element_count() / length;
    const Address input = binder.read_row_major(node_.inputs[0]);
    const Address output = binder.write_row_major(node_.outputs[0]);
    binder.emit("lp normalization", 0, [=, this](const Frame& frame) {
      frame.threads.for_ranges(
          rows, 15 + 0.5 * static_cast<double>(length), [&](Index begin, Index end, int) {
            for (Index row = begin; row < end; row += kRowsAtOnce) {
              divide(frame.at<float>(input) + row * length, std::min(kRowsAtOnce, end - row),
                     length, frame.at<float>(output) + row * length);
            }
          });
    });
  }

 private:
  static constexpr Index kRowsAtOnce = 16;

  void divide(const float* input, Index rows, Index length, float* output) const {
    std::array<float, kRowsAtOnce> norms{};
    const bool is_euclidean = op_.norm() == ops::Reduction::kL2;
    kernels_.reduction->fold(is_euclidean ? Fold::kSumOfSquares : Fold::kSumOfMagnitudes,
                             {input, rows, length, length, 1}, norms.data());
    if (is_euclidean) {
      std::ranges::transform(norms, norms.begin(), [](float sum) { return std::sqrt(sum); });
    }
    kernels_.map(Primitive::kDiv, {input, length}, {norms.data(), 1, true}, rows, length, output,
                 length);
    for (Index row = 0; row < rows; ++row) {
      if (norms[row] == 0) {
        std::fill_n(output + row * length, length, 0.0F);
      }
    }
  }
};

/// Adds a skip connection, and normalises. It has no tail, since the sum is an output too.
class SkipStep final : public NodeStep<Skip> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const auto read = [&](std::size_t input) {
      return node_.input(input) == kNoValue ? Address() : binder.read_row_major(node_.input(input));
    };
    const Shape shape = binder.shape(node_.inputs[0]);
    if (shape.element_count() == 0) {
      return;  // Only the statistics, which nobody reads, have elements.
    }
    const RowLayout layout = rows_along(shape, shape.rank() - 1, shape.rank());
    const Address input = read(0);
    const Address gamma = read(Skip::kGamma);
    const Address beta = op_.centring() == ops::Centring::kMean ? read(Skip::kBeta) : Address();
    const Address bias = read(op_.bias_input());
    const Address output = binder.write_row_major(node_.outputs[0]);
    const ValueId wanted_sum = node_.output(Skip::kSum);
    const Address sum = wanted_sum == kNoValue ? output : binder.write_row_major(wanted_sum);

    // A skip that cannot be read as rows is first copied to where the sum will be.
    const ValueId skip_value = node_.inputs[Skip::kSkip];
    const Address skip = binder.read(skip_value);
    const Strides skip_strides =
        ops::broadcast_strides(binder.shape(skip_value), binder.strides(skip_value), shape);
    const std::optional<Rows> in_place = as_rows(shape, skip_strides, layout);
    const BoundRows skip_rows =
        in_place ? BoundRows{skip, *in_place} : BoundRows{sum, {nullptr, layout.columns}};

    binder.emit("skip normalization", 0, [=, this](const Frame& frame) {
      if (!in_place) {
        copy_strided(ElementType::kFloat32, shape, frame.at<float>(skip), skip_strides,
                     frame.at<float>(sum), layout.strides, frame.threads);
      }
      normalize(kernels_,
                {.method = method_of(op_.centring()),
                 .epsilon = op_.epsilon(),
                 .length = layout.columns,
                 .input = frame.at<float>(input),
                 .output = frame.at<float>(output),
                 .epilogue = {.scale = {frame.at<float>(gamma)}, .bias = {frame.at<float>(beta)}},
                 .bias = frame.at<float>(bias),
                 .skip = skip_rows.in(frame),
                 .sum = frame.at<float>(sum)},
                layout.rows, frame.threads);
    });
  }
};

/// GroupNormalization, and InstanceNormalization with its group for each channel.
class GroupStep final : public NodeStep<> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const float epsilon = node_.attributes.find<float>("epsilon").value_or(1e-5F);
    const Index rows = shape[0] * node_.attributes.find<Index>("num_groups").value_or(shape[1]);
    const Index elements = shape.element_count();
    // Before opset 21, a whole group counts as one channel.
    const Index channels = binder.shape(node_.inputs[1]).element_count();
    const Index channel_length = elements / shape[0] / channels;
    const Address input = binder.read_row_major(node_.inputs[0]);
    const Address scale = binder.read_row_major(node_.inputs[1]);
    const Address bias = binder.read_row_major(node_.inputs[2]);
    const Address output = binder.write_row_major(node_.outputs[0]);
    binder.emit("group normalization", 0, [=, this](const Frame& frame) {
      normalize(kernels_,
                {.method = Standardising::kCentred,
                 .epsilon = epsilon,
                 .length = elements / rows,
                 .input = frame.at<float>(input),
                 .output = frame.at<float>(output),
                 .epilogue = {.scale = {frame.at<float>(scale), 1, true},
                              .bias = {frame.at<float>(bias), 1, true}},
                 .channels = channels,
                 .channel_length = channel_length},
                rows, frame.threads);
    });
  }
};

/// Whether the node gives its normalised input, and nobody reads its outputs 1 and 2.
bool needs_no_statistics(const Claimer& claimer, const Node& node) {
  const auto is_unread = [&](ValueId value) {
    return value == kNoValue || claimer.index().readers(value).empty();
  };
  return node.output(0) != kNoValue && is_unread(node.output(1)) && is_unread(node.output(2));
}

}  // namespace

std::optional<Claim> claim_normalization(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  if (claimer.is(id, "InstanceNormalization") || claimer.is(id, "GroupNormalization")) {
    return Claim{{id}, std::make_unique<GroupStep>(claimer, kernels, id)};
  }
  if (claimer.float_operator<Skip>(id) != nullptr && needs_no_statistics(claimer, node)) {
    return Claim{{id}, std::make_unique<SkipStep>(claimer, kernels, id)};
  }
  if (claimer.float_operator<ops::LpNormalization>(id) != nullptr) {
    return Claim{{id}, std::make_unique<LpStep>(claimer, kernels, id)};
  }
  Claim claim{{id}};
  Normalization normalization;
  if (const auto* op = claimer.float_operator<ops::RowNormalization>(id);
      op != nullptr && needs_no_statistics(claimer, node) &&
      claimer.index().type(node.inputs[0]) == ElementType::kFloat32) {
    normalization = {.input = node.inputs[0],
                     .result = node.outputs[0],
                     .method = method_of(op->centring()),
                     .epsilon = op->epsilon(),
                     .axes = {op->axis()},
                     .spans_later_axes = true};
  } else if (const std::optional<DecomposedNormalization> found =
                 match_normalization(claimer, id)) {
    claim.nodes = found->nodes;
    normalization = {.input = found->input,
                     .result = found->output,
                     .method = found->uses_reciprocal ? Standardising::kUncentredByReciprocal
                                                      : method_of(found->centring),
                     .epsilon = found->epsilon,
                     .axes = found->axes};
  } else {
    return std::nullopt;
  }
  claim.step = std::make_unique<LayerStep>(kernels, std::move(normalization),
                                           Chain(claimer, kernels, claim.nodes));
  return claim;
}

}  // namespace samebit::cpu
