// Reductions along any axes, global pooling, ArgMax and ArgMin. The elements that make one result
// are a line. Lines are read where they lie if vectors can run along them or across them, and the
// results keep the order that the other axes have in memory.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/memory.h"
#include "cpu/reduce/reduction_kernels.h"
#include "cpu/reduce/rows.h"
#include "cpu/step.h"
#include "fuse/layout.h"
#include "numerics/convert.h"
#include "numerics/math.h"
#include "ops/reduce/arg_extremum.h"
#include "ops/reduce/integer_root.h"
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
/// A line in several pieces is gathered on its own if its size lies between these: large enough to
/// repay planning the copy, and small enough to stay in the L2 cache.
constexpr Index kFewestGatheredBytes = Index{8} << 10;
constexpr Index kMostGatheredBytes = Index{256} << 10;

constexpr TypeSet kLineTypes = {ElementType::kFloat32, ElementType::kFloat64, ElementType::kInt64,
                                ElementType::kInt32,   ElementType::kInt8,    ElementType::kUInt8,
                                ElementType::kBool};

/// Truth values are reduced as bytes.
template <class Function>
void dispatch_lines(ElementType type, const Function& function) {
  dispatch<float, double, std::int64_t, std::int32_t, std::int8_t, std::uint8_t>(
      type == ElementType::kBool ? ElementType::kUInt8 : type, function);
}

/// A tensor as runs of evenly spaced lines, with one run for each position in `outer`.
struct Runs {
  /// The axes in memory order, slowest first. The results follow it.
  Shape order;
  Shape outer;
  Strides outer_strides;
  /// One whole run. Its `data` is null.
  LinesOf<void> lines;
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

/// The stretches of a line that no single stride describes, and room for each thread to gather one.
struct Pieces {
  std::vector<Index> offsets;
  Index length = 0;
  Address room;

  void gather(ElementType type, const void* line, void* target) const {
    const std::size_t size = size_of(type);
    auto* next = static_cast<std::byte*>(target);
    for (const Index offset : offsets) {
      std::memcpy(next, static_cast<const std::byte*>(line) + offset * static_cast<Index>(size),
                  length * size);
      next += length * size;
    }
  }
};

/// Cuts the runs into bands of at most kMostLines lines, and calls a kernel for each band.
struct BoundLines {
  ElementType type = ElementType::kUndefined;
  Runs runs;
  /// With these, each run is one line.
  std::optional<Pieces> pieces;
  Address input;
  Address output;

  void for_bands(const Frame& frame, double element_cost,
                 FunctionRef<void(const LinesOf<void>& band, Index first_result)> kernel) const {
    const LinesOf<void>& run = runs.lines;
    const Index grain = run.element_stride == 1 ? 1 : kLinesInCacheLine;
    const Index grains = divide_rounding_up(run.count, grain);
    const auto visit = [&](Index begin, Index end, int worker) {
      while (begin < end) {
        const Index index = begin / grains;
        const Index first = begin % grains * grain;
        LinesOf<void> band = run;
        band.data =
            advance(frame.at<std::byte>(input), type,
                    offset_of(index, runs.outer, runs.outer_strides) + first * run.line_stride);
        band.count = std::min({kMostLines, run.count - first, (end - begin) * grain});
        if (pieces) {
          void* const line = advance(frame.at<std::byte>(pieces->room), type, worker * run.length);
          pieces->gather(type, band.data, line);
          band.data = line;
        }
        kernel(band, index * run.count + first);
        begin += divide_rounding_up(band.count, grain);
      }
    };
    frame.threads.for_ranges(runs.outer.element_count() * grains,
                             5 + element_cost * static_cast<double>(grain * run.length), visit);
  }
};

template <class T>
LinesOf<T> typed_lines(const LinesOf<void>& lines) {
  return {static_cast<const T*>(lines.data), lines.count, lines.line_stride, lines.length,
          lines.element_stride};
}

/// Binds the input so that each line is gathered by itself, if that is better than copying them
/// all.
bool gather_lines(Binder& binder, ValueId input, const std::vector<bool>& reduced,
                  BoundLines& bound) {
  const Shape& shape = binder.shape(input);
  const Strides& strides = binder.strides(input);
  Shape line;
  Strides line_strides;
  Runs runs;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    runs.order.push_back(static_cast<Index>(axis));
    (reduced[axis] ? line : runs.outer).push_back(shape[axis]);
    (reduced[axis] ? line_strides : runs.outer_strides).push_back(strides[axis]);
  }
  merge_axes(line, std::span(&line_strides, 1));
  const Index length = line.element_count();
  const Index bytes = length * static_cast<Index>(size_of(bound.type));
  if (line_strides.back() != 1 || line.back() < kLinesInCacheLine || bytes < kFewestGatheredBytes ||
      bytes > kMostGatheredBytes) {
    return false;
  }
  runs.lines = {
      .data = nullptr, .count = 1, .line_stride = 0, .length = length, .element_stride = 1};
  bound.input = binder.read(input);
  Pieces pieces{.length = line.back(), .room = binder.scratch(binder.thread_count() * bytes)};
  for (Index first = 0; first < length; first += pieces.length) {
    pieces.offsets.push_back(offset_of(first, line, line_strides));
  }
  bound.runs = std::move(runs);
  bound.pieces = std::move(pieces);
  return true;
}

/// Absent where the definition must run: for no axes, which keeps -0, and for lines that are empty
/// or whose places do not fit the kernels' lanes.
std::optional<BoundLines> bind_lines(Binder& binder, const Node& node, ElementType type,
                                     std::vector<bool> reduced) {
  const ValueId input = node.inputs[0];
  const Shape& shape = binder.shape(input);
  const RowLayout along = rows_along(shape, reduced);
  if (std::ranges::count(reduced, true) == 0 || along.columns == 0 ||
      along.columns > std::numeric_limits<std::int32_t>::max()) {
    return std::nullopt;
  }
  const bool goes_along = along.columns >= kShortestAlong || along.rows < kFewestAcross;
  std::optional<Runs> runs = find_runs(shape, binder.strides(input), reduced);
  BoundLines bound{.type = type};
  if (runs && (runs->lines.element_stride == 1
                   ? goes_along
                   : runs->lines.line_stride == 1 && runs->lines.count >= kFewestAcross)) {
    bound.input = binder.read(input);
    bound.runs = std::move(*runs);
  } else if (runs || !gather_lines(binder, input, reduced, bound)) {
    std::vector<bool> kept = reduced;
    kept.flip();
    const Strides strides = goes_along ? along.strides : rows_along(shape, kept).strides;
    bound.input = binder.read(input, strides);
    bound.runs = find_runs(shape, strides, reduced).value();
  }
  const Shape with_all_axes = ops::reduced_shape(shape, reduced, true);
  const bool keeps_axes = binder.shape(node.outputs[0]).rank() == shape.rank();
  bound.output = binder.write(
      node.outputs[0],
      ops::reduced_shape(strides_in_order(with_all_axes, bound.runs.order),
                         keeps_axes ? std::vector<bool>(shape.rank()) : reduced, false));
  return bound;
}

template <class T>
void log_sum_exp(const Kernels& kernels, const LinesOf<T>& lines, T* results) {
  line_kernels<T>(kernels).fold(Fold::kMaximum, lines, results);
  std::array<T, kMostLines> totals{};
  std::copy_n(results, lines.count, totals.begin());
  if constexpr (std::is_same_v<T, float>) {
    kernels.reduction->fold(Fold::kSumOfWeights, lines, totals.data());
  } else {
    sum_weights(kernels, lines, totals.data());
  }
  for (Index line = 0; line < lines.count; ++line) {
    if (!std::isinf(results[line])) {
      results[line] += numerics::log(totals[line]);
    }
  }
}

template <class T>
T root_of(TotalOf<T> squares) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::sqrt(squares);
  } else {
    return static_cast<T>(ops::integer_root(static_cast<std::uint64_t>(squares)));
  }
}

template <class T>
void take_logarithms(const Kernels& kernels, const TotalOf<T>* sums, Index count, T* results) {
  if constexpr (std::is_same_v<T, float>) {
    std::transform(sums, sums + count, results, [](float sum) { return numerics::log(sum); });
  } else {
    std::array<double, kMostLines> wide{};
    std::transform(sums, sums + count, wide.begin(),
                   [](TotalOf<T> sum) { return static_cast<double>(sum); });
    map_float64(kernels, Primitive::kLog, wide.data(), count);
    std::transform(wide.begin(), wide.begin() + count, results, [](double logarithm) {
      if constexpr (std::is_integral_v<T>) {
        return numerics::saturating_cast<T>(logarithm);
      } else {
        return logarithm;
      }
    });
  }
}

template <class T>
void reduce(const Kernels& kernels, Reduction reduction, const LinesOf<T>& lines, T* results) {
  using Total = TotalOf<T>;
  std::array<Total, kMostLines> totals;  // NOLINT(*-member-init): the kernel fills it.
  const auto fold_then = [&](Fold fold, auto finish) {
    line_kernels<T>(kernels).fold(fold, lines, totals.data());
    std::transform(totals.begin(), totals.begin() + lines.count, results, finish);
  };
  const auto narrow = [](Total total) { return static_cast<T>(total); };
  switch (reduction) {
    case Reduction::kMean:
      return fold_then(Fold::kSum, [count = static_cast<Total>(lines.length)](Total sum) {
        return static_cast<T>(sum / count);
      });
    case Reduction::kL2:
      return fold_then(Fold::kSumOfSquares, [](Total sum) { return root_of<T>(sum); });
    case Reduction::kLogSum:
      line_kernels<T>(kernels).fold(Fold::kSum, lines, totals.data());
      return take_logarithms(kernels, totals.data(), lines.count, results);
    case Reduction::kLogSumExp:
      if constexpr (std::is_floating_point_v<T>) {
        log_sum_exp(kernels, lines, results);
      }
      return;
    case Reduction::kMax:
      return fold_then(Fold::kMaximum, narrow);
    case Reduction::kMin:
      return fold_then(Fold::kMinimum, narrow);
    case Reduction::kSumSquare:
      return fold_then(Fold::kSumOfSquares, narrow);
    case Reduction::kL1:
      return fold_then(Fold::kSumOfMagnitudes, narrow);
    default:
      return fold_then(Fold::kSum, narrow);
  }
}

class ReduceStep final : public NodeStep<> {
 public:
  ReduceStep(const Claimer& claimer, const Kernels& kernels, NodeId id, Reduction reduction)
      : NodeStep(claimer, kernels, id), reduction_(reduction) {}

  void bind(Binder& binder) const override {
    const std::optional<BoundLines> bound =
        bind_lines(binder, node_, type_of(node_.inputs[0]), reduced_axes(binder));
    if (!bound) {
      return bind_as_defined(binder);
    }
    const double cost = reduction_ == Reduction::kLogSumExp ? 0.6 : 0.07;
    binder.emit("reduce", 0, [cost, this, lines = *bound](const Frame& frame) {
      dispatch_lines(lines.type, [&]<class T>() {
        lines.for_bands(frame, cost, [&](const LinesOf<void>& band, Index first) {
          reduce(kernels_, reduction_, typed_lines<T>(band), frame.at<T>(lines.output) + first);
        });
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
        bind_lines(binder, node_, type_of(node_.inputs[0]),
                   op_.reduced_axes(binder.shape(node_.inputs[0]).rank()));
    if (!bound) {
      return bind_as_defined(binder);
    }
    binder.emit("locate", 0, [this, lines = *bound](const Frame& frame) {
      dispatch_lines(lines.type, [&]<class T>() {
        lines.for_bands(frame, 0.15, [&](const LinesOf<void>& band, Index first) {
          line_kernels<T>(kernels_).locate(op_.is_maximum(), typed_lines<T>(band),
                                           frame.at<std::int64_t>(lines.output) + first);
        });
      });
    });
  }
};

std::optional<Reduction> reduction_of(const Claimer& claimer, NodeId id) {
  if (const auto* reduce = claimer.index().graph().operator_as<ops::Reduce>(id)) {
    return reduce->reduction();
  }
  if (claimer.is_of_any_type(id, "GlobalAveragePool")) {
    return Reduction::kMean;
  }
  return claimer.is_of_any_type(id, "GlobalMaxPool") ? std::optional(Reduction::kMax)
                                                     : std::nullopt;
}

/// ReduceProd multiplies strictly in order, so it is left to its definition.
bool has_kernel(Reduction reduction, ElementType type) {
  if (size_of(type) == 1) {
    return reduction == Reduction::kMax || reduction == Reduction::kMin;
  }
  return reduction != Reduction::kProduct &&
         (reduction != Reduction::kLogSumExp || kFloatTypes.contains(type));
}

}  // namespace

std::optional<Claim> claim_reduction(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const ValueId input = claimer.node(id).input(0);
  if (input == kNoValue || !kLineTypes.contains(claimer.index().type(input))) {
    return std::nullopt;
  }
  if (const std::optional<Reduction> reduction = reduction_of(claimer, id);
      reduction && has_kernel(*reduction, claimer.index().type(input))) {
    return Claim{{id}, std::make_unique<ReduceStep>(claimer, kernels, id, *reduction)};
  }
  if (const auto* extremum = claimer.index().graph().operator_as<ops::ArgExtremum>(id);
      extremum != nullptr && !extremum->selects_last()) {
    return Claim{{id}, std::make_unique<LocateStep>(claimer, kernels, id)};
  }
  return claim_rows(claimer, kernels, id);
}

}  // namespace samebit::cpu
