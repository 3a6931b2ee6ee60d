#include "ops/reduce/softmax.h"

#include <cmath>

#include "base/stoppable.h"
#include "numerics/log_sum_exp.h"
#include "ops/core/bent_operands.h"
#include "ops/core/registry.h"
#include "ops/core/rows.h"

namespace samebit::ops {
namespace {

constexpr double kExponentialCost = 10;

template <class T>
void softmax_of(Row<const T> x, Row<T> y) {
  const T largest = numerics::largest_of<T>(x, x.length);
  const T total = numerics::sum<T>(x.length, [&](std::int64_t index) {
    return y[index] = numerics::softmax_weight(x[index] - largest);
  });
  const T reciprocal = 1 / total;
  for_pieces(x.length, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      y[index] *= reciprocal;
    }
  });
}

template <class T>
void log_softmax_of(Row<const T> x, Row<T> y) {
  const T largest = numerics::largest_of<T>(x, x.length);
  const T log_total = numerics::shifted_log_sum_exp(x, x.length, largest);
  for_pieces(x.length, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      y[index] = (x[index] - largest) - log_total;
    }
  });
}

/// Marks the element that ArgMax points at.
template <class T>
void hardmax_of(Row<const T> x, Row<T> y) {
  std::int64_t best = 0;
  for (const std::int64_t index : stoppable(x.length)) {
    y[index] = 0;
    if (x[index] > x[best] || (std::isnan(x[index]) && !std::isnan(x[best]))) {
      best = index;
    }
  }
  y[best] = 1;
}

class LogSoftmax : public ScoreOperator {
 public:
  using ScoreOperator::ScoreOperator;

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    log_softmax(input, rows_of(input), context.output(0), context.threads());
  }
};

class Hardmax : public ScoreOperator {
 public:
  using ScoreOperator::ScoreOperator;

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    dispatch_float(input.type(), [&]<class T>() {
      map_rows<T>(input, rows_of(input), context.output(0), context.threads(), 1, hardmax_of<T>);
    });
  }
};

}  // namespace

ScoreOperator::ScoreOperator(Setup& setup)
    : flattens_(setup.opset() < 13), axis_(setup.integer("axis", flattens_ ? 1 : -1)) {
  setup.expect_inputs(1);
  setup.set_output(0, setup.input(0, kFloatTypes));
}

std::pair<std::size_t, std::size_t> ScoreOperator::row_axes(std::size_t rank) const {
  if (is_axis_of_scalar(axis_, rank)) {
    return {0, 0};
  }
  const std::size_t axis = resolve_axis(axis_, rank);
  return {axis, flattens_ ? rank : axis + 1};
}

AxisSplit ScoreOperator::rows_of(const Tensor& input) const {
  const auto [first, last] = row_axes(input.rank());
  return split_at(input.shape(), first, last);
}

void ScoreOperator::infer(Shapes& shapes) const {
  row_axes(shapes.input(0).rank());
  shapes.set_output(0, shapes.input(0));
}

void Softmax::run(Context& context) const {
  const Tensor& input = context.input(0);
  dispatch_float(input.type(), [&]<class T>() {
    map_rows<T>(input, rows_of(input), context.output(0), context.threads(), kExponentialCost,
                softmax_of<T>);
  });
}

template <class T>
void softmax_row(std::int64_t length, std::int64_t stride, const T* input, T* output) {
  softmax_of<T>({input, length, stride}, {output, length, stride});
}

template void softmax_row(std::int64_t, std::int64_t, const float*, float*);
template void softmax_row(std::int64_t, std::int64_t, const double*, double*);

void log_softmax(const Tensor& input, const AxisSplit& rows, Tensor& output, ThreadTeam& threads) {
  dispatch_float(input.type(), [&]<class T>() {
    map_rows<T>(input, rows, output, threads, kExponentialCost, log_softmax_of<T>);
  });
}

void register_softmax(Registry& registry) {
  registry.add<Hardmax>("Hardmax");
  registry.add<LogSoftmax>("LogSoftmax");
  registry.add<Softmax>("Softmax");
}

}  // namespace samebit::ops
