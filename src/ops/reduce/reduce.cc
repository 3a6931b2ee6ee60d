#include "ops/reduce/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "base/fork.h"
#include "base/stoppable.h"
#include "numerics/convert.h"
#include "numerics/log_sum_exp.h"
#include "numerics/sum.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/reduce/arg_extremum.h"
#include "ops/reduce/integer_root.h"

namespace samebit::ops {
namespace {

bool is_extremum(Reduction reduction) {
  return reduction == Reduction::kMax || reduction == Reduction::kMin;
}

/// The input's elements with the reduced axes moved last, so that each output has a dense row.
Tensor as_rows(const Tensor& input, const std::vector<bool>& reduced, ThreadTeam& threads) {
  Shape order;
  for (const bool wanted : {false, true}) {
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      if (reduced[axis] == wanted) {
        order.push_back(static_cast<std::int64_t>(axis));
      }
    }
  }
  return transposed(input, order, threads);
}

/// Sets each element of `output` to `fold` of its row.
template <class T, class Fold>
void fold_rows(const Tensor& rows, Tensor& output, ThreadTeam& threads, const Fold& fold) {
  const std::span<const T> elements = rows.elements<T>();
  const auto results = output.elements<decltype(fold(elements))>();
  const std::int64_t length = rows.size() / output.size();
  threads.for_ranges(output.size(), 20 + static_cast<double>(length),
                     [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                       for (std::int64_t row = begin; row < end; ++row) {
                         results[row] = fold(elements.subspan(row * length, length));
                       }
                     });
}

template <class Total, class T, class Term>
Total sum_of(std::span<const T> row, const Term& term) {
  return numerics::sum<Total>(std::ssize(row), [&](std::int64_t index) -> Total {
    return term(static_cast<Total>(row[index]));
  });
}

constexpr auto kItself = [](auto x) { return x; };
constexpr auto kSquare = [](auto x) { return numerics::multiply(x, x); };
constexpr auto kAbsolute = [](auto x) { return numerics::absolute(x); };

template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

/// Integers are summed in 64 bits, since a mean may fit where its sum does not.
template <class T>
T mean(std::span<const T> row) {
  if (row.empty()) {
    return 0;  // PyTorch's export of an empty EmbeddingBag relies on this.
  }
  if constexpr (std::is_floating_point_v<T>) {
    return sum_of<T>(row, kItself) / static_cast<T>(row.size());
  } else {
    return static_cast<T>(sum_of<Wide<T>>(row, kItself) / static_cast<Wide<T>>(row.size()));
  }
}

template <class T>
T euclidean_norm(std::span<const T> row) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::sqrt(sum_of<T>(row, kSquare));
  } else {
    return static_cast<T>(integer_root(sum_of<std::uint64_t>(row, kSquare)));
  }
}

template <class T>
T product(std::span<const T> row) {
  T result = 1;
  for_pieces(std::ssize(row), [&](std::int64_t begin, std::int64_t end) {
    result = std::accumulate(row.begin() + begin, row.begin() + end, result,
                             [](T a, T b) { return numerics::multiply(a, b); });
  });
  return result;
}

template <class T>
T log_sum(std::span<const T> row) {
  if constexpr (std::is_floating_point_v<T>) {
    return numerics::log(sum_of<T>(row, kItself));
  } else {
    const auto total = static_cast<double>(sum_of<Wide<T>>(row, kItself));
    return numerics::saturating_cast<T>(numerics::log(total));
  }
}

/// exp(-n) for each whole number n, up to the first for which that is 0.
const auto& falling_exponentials() {
  return made_once([] {
    std::array<double, 747> powers{};
    for (std::size_t n = 0; n < powers.size(); ++n) {
      powers[n] = numerics::exp(-static_cast<double>(n));
    }
    return powers;
  });
}

/// Integers may be compared in any order, so several searches run side by side.
template <class T>
T largest_integer(std::span<const T> row) {
  constexpr std::size_t kSearches = 8;
  std::array<T, kSearches> largest{};
  largest.fill(numerics::kLowest<T>);
  const std::int64_t rounds = row.size() / kSearches;
  for_pieces(rounds, [&](std::int64_t begin, std::int64_t end) {
    std::array<T, kSearches> own = largest;
    for (std::int64_t round = begin; round < end; ++round) {
#pragma GCC unroll 8
      for (std::size_t search = 0; search < kSearches; ++search) {
        own[search] = numerics::maximum(own[search], row[round * kSearches + search]);
      }
    }
    largest = own;
  });
  const std::span<const T> rest = row.subspan(rounds * kSearches);
  return std::max(std::ranges::max(largest), numerics::largest_of<T>(rest, std::ssize(rest)));
}

template <class T>
T log_sum_exp(std::span<const T> row) {
  if constexpr (std::is_floating_point_v<T>) {
    const T largest = numerics::largest_of<T>(row, std::ssize(row));
    return std::isinf(largest)
               ? largest
               : largest + numerics::shifted_log_sum_exp(row, std::ssize(row), largest);
  } else {
    // Only distances from the largest element pass through floats.
    const T largest = largest_integer(row);
    const auto& powers = falling_exponentials();
    const auto total = numerics::sum<double>(std::ssize(row), [&](std::int64_t index) {
      const auto distance =
          static_cast<std::make_unsigned_t<T>>(numerics::subtract(largest, row[index]));
      return powers[std::min<std::uint64_t>(distance, powers.size() - 1)];
    });
    const double excess = row.empty() ? 0 : numerics::log(total);
    const T below = numerics::add(largest, static_cast<T>(excess));
    return std::cmp_less(below, 0) && excess != std::floor(excess) ? below + 1 : below;
  }
}

/// For every reduction but the two extrema.
template <class T>
T accumulate(Reduction reduction, std::span<const T> row) {
  switch (reduction) {
    case Reduction::kMean:
      return mean(row);
    case Reduction::kProduct:
      return product(row);
    case Reduction::kSumSquare:
      return sum_of<T>(row, kSquare);
    case Reduction::kL1:
      return sum_of<T>(row, kAbsolute);
    case Reduction::kL2:
      return euclidean_norm(row);
    case Reduction::kLogSum:
      return log_sum(row);
    case Reduction::kLogSumExp:
      return log_sum_exp(row);
    default:
      return sum_of<T>(row, kItself);
  }
}

template <class T>
T extremum(bool is_maximum, std::span<const T> row) {
  T result = is_maximum ? numerics::kLowest<T> : numerics::kHighest<T>;
  for (const T element : stoppable(row)) {
    result = is_maximum ? numerics::maximum(result, element) : numerics::minimum(result, element);
  }
  return result;
}

}  // namespace

void reduce(Reduction reduction, const Tensor& input, const std::vector<bool>& reduced,
            Tensor& output, ThreadTeam& threads) {
  if (output.size() == 0) {
    return;
  }
  const bool adds = reduction == Reduction::kSum || reduction == Reduction::kMean;
  if (adds && reduced == std::vector<bool>(input.rank(), false)) {
    // ONNX asks for the identity, but a sum from +0 would turn -0 into +0.
    copy_tensor(input, output, threads);
    return;
  }
  const Tensor rows = as_rows(input, reduced, threads);
  if (is_extremum(reduction)) {
    const auto run = [&]<class T>() {
      fold_rows<T>(rows, output, threads, [&](std::span<const T> row) {
        return extremum(reduction == Reduction::kMax, row);
      });
    };
    input.type() == ElementType::kBool ? dispatch<bool>(input.type(), run)
                                       : dispatch_number(input.type(), run);
    return;
  }
  dispatch_summable(input.type(), [&]<class T>() {
    fold_rows<T>(rows, output, threads,
                 [&](std::span<const T> row) { return accumulate(reduction, row); });
  });
}

Shape reduced_shape(const Shape& input, const std::vector<bool>& reduced, bool keeps_dimensions) {
  Shape output;
  for (std::size_t axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || keeps_dimensions) {
      output.push_back(reduced[axis] ? 1 : input[axis]);
    }
  }
  return output;
}

void Reduce::upgrade(Upgrade& upgrade) {
  if (upgrade.node().opset < 18) {
    upgrade.integers_to_input("axes", 1);
  }
}

Reduce::Reduce(Setup& setup, Reduction reduction)
    : reduction_(reduction),
      keeps_dimensions_(setup.flag("keepdims", true)),
      no_axes_means_none_(setup.flag("noop_with_empty_axes")) {
  setup.expect_inputs(1, 2);
  setup.shape_argument(1);
  const TypeSet ordered_types = kNumberTypes | TypeSet{ElementType::kBool};
  setup.set_output(0, setup.input(0, is_extremum(reduction) ? ordered_types : kSummableTypes));
}

std::vector<bool> Reduce::reduced_axes(std::size_t rank, const Tensor* axes) const {
  if (axes == nullptr || axes->size() == 0) {
    return std::vector<bool>(rank, !no_axes_means_none_);
  }
  return mark_reduced_axes(to_integers(*axes), rank);
}

void Reduce::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const Tensor* axes = shapes.has_input(1) ? &shapes.argument(1) : nullptr;
  shapes.set_output(0, reduced_shape(input, reduced_axes(input.rank(), axes), keeps_dimensions_));
}

void Reduce::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Tensor* axes = context.has_input(1) ? &context.input(1) : nullptr;
  reduce(reduction_, input, reduced_axes(input.rank(), axes), context.output(0), context.threads());
}

ArgExtremum::ArgExtremum(Setup& setup, Reduction reduction)
    : is_maximum_(reduction == Reduction::kMax),
      axis_(setup.integer("axis", 0)),
      keeps_dimensions_(setup.flag("keepdims", true)),
      selects_last_(setup.flag("select_last_index")) {
  setup.expect_inputs(1);
  setup.input(0, kNumberTypes);
  setup.set_output(0, ElementType::kInt64);
}

std::vector<bool> ArgExtremum::reduced_axes(std::size_t rank) const {
  return mark_reduced_axes({axis_}, rank);
}

void ArgExtremum::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const Shape output = reduced_shape(input, reduced_axes(input.rank()), keeps_dimensions_);
  if (input.element_count() == 0 && output.element_count() > 0) {
    fail(ErrorCode::kRunFailed, "axis {} of {} is empty, so there is no index to give", axis_,
         input);
  }
  shapes.set_output(0, output);
}

template <class T>
std::int64_t ArgExtremum::find(std::span<const T> row) const {
  const auto beats = [this](T a, T b) {
    return (is_maximum_ ? a > b : a < b) || (std::isnan(a) && !std::isnan(b));
  };
  std::int64_t best = 0;
  StopMeter meter;
  for (std::int64_t index = 1; index < std::ssize(row); ++index) {
    meter.add(1);
    if (selects_last_ ? !beats(row[best], row[index]) : beats(row[index], row[best])) {
      best = index;
    }
  }
  return best;
}

void ArgExtremum::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Tensor rows = as_rows(input, reduced_axes(input.rank()), context.threads());
  dispatch_number(input.type(), [&]<class T>() {
    fold_rows<T>(rows, context.output(0), context.threads(),
                 [this](std::span<const T> row) { return find(row); });
  });
}

void register_reduce(Registry& registry) {
  registry.add<ArgExtremum, Reduction::kMax>("ArgMax");
  registry.add<ArgExtremum, Reduction::kMin>("ArgMin");
  registry.add<Reduce, Reduction::kL1>("ReduceL1");
  registry.add<Reduce, Reduction::kL2>("ReduceL2");
  registry.add<Reduce, Reduction::kLogSum>("ReduceLogSum");
  registry.add<Reduce, Reduction::kLogSumExp>("ReduceLogSumExp");
  registry.add<Reduce, Reduction::kMax>("ReduceMax");
  registry.add<Reduce, Reduction::kMean>("ReduceMean");
  registry.add<Reduce, Reduction::kMin>("ReduceMin");
  registry.add<Reduce, Reduction::kProduct>("ReduceProd");
  registry.add<Reduce, Reduction::kSum>("ReduceSum");
  registry.add<Reduce, Reduction::kSumSquare>("ReduceSumSquare");
}

}  // namespace samebit::ops
