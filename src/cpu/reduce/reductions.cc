// Reductions of float32 along any axes, global pooling, ArgMax and ArgMin. The elements that make
// one result are a line. Lines are read where they lie if vectors can run along them or across
// them, and the results keep the order that the other axes have in memory.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/memory.h"
#include "cpu/reduce/reduction_kernels.h"
#include "cpu/step.h"
#include "fuse/layout.h"
#include "numerics/math.h"
#include "ops/reduce/arg_extremum.h"
#include "ops/reduce/reduce.h"

namespace samebit::cpu {
namespace {

using ops::Reduction;

/// Combining the lanes at the end of a shorter line costs more than transposing that line.
constexpr Index kShortestAlong = 16;
/// Fewer neighbouring lines would leave most lanes idle.
constexpr Index kFewestAcross = 8;
/// Threads split neighbouring lines at multiples of this, so that they share no cache line.
constexpr Index kLinesInCacheLine = kAlignment / sizeof(float);

/// A tensor as runs of evenly spaced lines, with one run for each position in `outer`.
struct Runs {
  /// The axes in memory order, slowest first. The results follow it.
  Shape order;
  Shape outer;
  Strides outer_strides;
  /// One whole run. Its `data` is null.
  Lines lines;
};

/// Absent unless the reduced axes merge into one, with a single stride.
std::optional<Runs> find_runs(const Shape& shape, const Strides& strides,
                              const std::vector<bool>& reduced) {
  const Shape order = axes_by_falling_stride(shape, strides);
  Shape line_axes;
  Shape other_axes;
  for (std::size_t place = 0; place < shape.rank(); ++place) {
    if (reduced[place]) {
      line_axes.push_back(static_cast<Index>(place));
    }
    if (!reduced[order[place]]) {
      other_axes.push_back(order[place]);
    }
  }
  Shape line = permuted(shape, line_axes);
  Strides line_strides = permuted(strides, line_axes);
  merge_axes(line, std::span(&line_strides, 1));
  if (line.rank() > 1) {
    return std::nullopt;
  }
  Shape others = permuted(shape, other_axes);
  Strides other_strides = permuted(strides, other_axes);
  merge_axes(others, std::span(&other_strides, 1));
  return Runs{order,
              others.slice(0, others.rank() - 1),
              other_strides,
              {nullptr, others.back(), other_strides.back(), line[0], line_strides[0]}};
}

/// Cuts the runs into bands of at most kMostLines lines, and calls a kernel for each band.
struct BoundLines {
  Runs runs;
  Address input;
  Address output;

  void for_bands(const Frame& frame, double element_cost,
                 FunctionRef<void(const Lines& band, Index first_result)> kernel) const {
    const Lines& run = runs.lines;
    const Index grain = run.element_stride == 1 ? 1 : kLinesInCacheLine;
    const Index grains = divide_rounding_up(run.count, grain);
    const auto visit = [&](Index begin, Index end, int /*worker*/) {
      while (begin < end) {
        const Index index = begin / grains;
        const Index first = begin % grains * grain;
        Lines band = run;
        band.data = frame.at<float>(input) + offset_of(index, runs.outer, runs.outer_strides) +
                    first * run.line_stride;
        band.count = std::min({kMostLines, run.count - first, (end - begin) * grain});
        kernel(band, index * run.count + first);
        begin += divide_rounding_up(band.count, grain);
      }
    };
    frame.threads.for_ranges(runs.outer.element_count() * grains,
                             5 + element_cost * static_cast<double>(grain * run.length), visit);
  }
};

/// Absent where the definition must run: for no axes, which keeps -0, and for lines that are empty
/// or whose places do not fit the kernels' lanes.
std::optional<BoundLines> bind_lines(Binder& binder, const Node& node, std::vector<bool> reduced) {
  const ValueId input = node.inputs[0];
  const Shape& shape = binder.shape(input);
  const RowLayout along = rows_along(shape, reduced);
  if (std::ranges::count(reduced, true) == 0 || along.columns == 0 ||
      along.columns > std::numeric_limits<std::int32_t>::max()) {
    return std::nullopt;
  }
  const bool goes_along = along.columns >= kShortestAlong || along.rows < kFewestAcross;
  std::optional<Runs> runs = find_runs(shape, binder.strides(input), reduced);
  BoundLines bound;
  if (runs && (runs->lines.element_stride == 1
                   ? goes_along
                   : runs->lines.line_stride == 1 && runs->lines.count >= kFewestAcross)) {
    bound.input = binder.read(input);
  } else {
    std::vector<bool> kept = reduced;
    kept.flip();
    const Strides strides = goes_along ? along.strides : rows_along(shape, kept).strides;
    bound.input = binder.read(input, strides);
    runs = find_runs(shape, strides, reduced);
  }
  bound.runs = std::move(runs.value());
  const Shape with_all_axes = ops::reduced_shape(shape, reduced, true);
  const bool keeps_axes = binder.shape(node.outputs[0]).rank() == shape.rank();
  bound.output = binder.write(
      node.outputs[0],
      ops::reduced_shape(strides_in_order(with_all_axes, bound.runs.order),
                         keeps_axes ? std::vector<bool>(shape.rank()) : reduced, false));
  return bound;
}

void log_sum_exp(const ReductionKernels& kernels, const Lines& lines, float* results) {
  kernels.fold(Fold::kMaximum, lines, results);
  std::array<float, kMostLines> totals{};
  std::copy_n(results, lines.count, totals.begin());
  kernels.fold(Fold::kSumOfWeights, lines, totals.data());
  for (Index line = 0; line < lines.count; ++line) {
    if (!std::isinf(results[line])) {
      results[line] += numerics::log(totals[line]);
    }
  }
}

void reduce(const ReductionKernels& kernels, Reduction reduction, const Lines& lines,
            float* results) {
  const auto fold_then = [&](Fold fold, auto finish) {
    kernels.fold(fold, lines, results);
    std::transform(results, results + lines.count, results, finish);
  };
  switch (reduction) {
    case Reduction::kMean:
      return fold_then(Fold::kSum, [count = static_cast<float>(lines.length)](float sum) {
        return sum / count;
      });
    case Reduction::kL2:
      return fold_then(Fold::kSumOfSquares, [](float sum) { return std::sqrt(sum); });
    case Reduction::kLogSum:
      return fold_then(Fold::kSum, [](float sum) { return numerics::log(sum); });
    case Reduction::kLogSumExp:
      return log_sum_exp(kernels, lines, results);
    case Reduction::kMax:
      return kernels.fold(Fold::kMaximum, lines, results);
    case Reduction::kMin:
      return kernels.fold(Fold::kMinimum, lines, results);
    case Reduction::kSumSquare:
      return kernels.fold(Fold::kSumOfSquares, lines, results);
    case Reduction::kL1:
      return kernels.fold(Fold::kSumOfMagnitudes, lines, results);
    default:
      return kernels.fold(Fold::kSum, lines, results);
  }
}

class ReduceStep final : public NodeStep<> {
 public:
  ReduceStep(const Claimer& claimer, const Kernels& kernels, NodeId id, Reduction reduction)
      : NodeStep(claimer, kernels, id), reduction_(reduction) {}

  void bind(Binder& binder) const override {
    const std::optional<BoundLines> bound = bind_lines(binder, node_, reduced_axes(binder));
    if (!bound) {
      return bind_as_defined(binder);
    }
    const double cost = reduction_ == Reduction::kLogSumExp ? 0.6 : 0.07;
    binder.emit("reduce", 0, [cost, this, lines = *bound](const Frame& frame) {
      lines.for_bands(frame, cost, [&](const Lines& band, Index first) {
        reduce(*kernels_.reduction, reduction_, band, frame.at<float>(lines.output) + first);
      });
    });
  }

 private:
  std::vector<bool> reduced_axes(Binder& binder) const {
    const std::size_t rank = binder.shape(node_.inputs[0]).rank();
    if (const auto* reduce = graph_.operator_as<ops::Reduce>(id_)) {
      return reduce->reduced_axes(rank, binder.argument(node_.input(1)));
    }
    std::vector<bool> spatial(rank, true);
    spatial[0] = spatial[1] = false;
    return spatial;
  }

  Reduction reduction_;
};

class LocateStep final : public NodeStep<ops::ArgExtremum> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const std::optional<BoundLines> bound =
        bind_lines(binder, node_, op_.reduced_axes(binder.shape(node_.inputs[0]).rank()));
    if (!bound) {
      return bind_as_defined(binder);
    }
    binder.emit("locate", 0, [this, lines = *bound](const Frame& frame) {
      lines.for_bands(frame, 0.15, [&](const Lines& band, Index first) {
        kernels_.reduction->locate(op_.is_maximum(), band,
                                   frame.at<std::int64_t>(lines.output) + first);
      });
    });
  }
};

/// ReduceProd multiplies strictly in order, so it is left to its definition.
std::optional<Reduction> reduction_of(const Claimer& claimer, NodeId id) {
  if (const auto* reduce = claimer.float_operator<ops::Reduce>(id);
      reduce != nullptr && reduce->reduction() != Reduction::kProduct) {
    return reduce->reduction();
  }
  if (claimer.is(id, "GlobalAveragePool")) {
    return Reduction::kMean;
  }
  return claimer.is(id, "GlobalMaxPool") ? std::optional(Reduction::kMax) : std::nullopt;
}

}  // namespace

std::optional<Claim> claim_reduction(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (const std::optional<Reduction> reduction = reduction_of(claimer, id)) {
    return Claim{{id}, std::make_unique<ReduceStep>(claimer, kernels, id, *reduction)};
  }
  if (const auto* extremum = claimer.index().graph().operator_as<ops::ArgExtremum>(id);
      extremum != nullptr && !extremum->selects_last() &&
      claimer.index().type(claimer.node(id).inputs[0]) == ElementType::kFloat32) {
    return Claim{{id}, std::make_unique<LocateStep>(claimer, kernels, id)};
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
