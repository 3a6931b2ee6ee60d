// CumSum, CumProd and LogCumSumExp: running totals along an axis, taken strictly in order.
#include <cmath>
#include <cstdint>

#include "numerics/arithmetic.h"
#include "numerics/math.h"
#include "ops/arguments.h"
#include "ops/reduce.h"
#include "ops/registry.h"
#include "ops/rows.h"

namespace samebit::ops {
namespace {

class Cumulative : public Operator {
 public:
  Cumulative(Setup& setup, Reduction reduction)
      : multiplies_(reduction == Reduction::kProduct),
        is_exclusive_(setup.flag("exclusive")),
        is_reversed_(setup.flag("reverse")) {
    setup.expect_inputs(2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0, kSummableTypes));
  }

  void infer(Shapes& shapes) const override {
    axis(shapes);
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::size_t along = axis(context.shapes());
    const AxisSplit rows = split_at(input.shape(), along, along + 1);
    dispatch_summable(input.type(), [&]<class T>() {
      map_rows<T>(input, rows, context.output(0), context.threads(), 1,
                  [this](Row<const T> x, Row<T> y) { scan(x, y); });
    });
  }

 private:
  static std::size_t axis(const Shapes& shapes) {
    expect_one_element(shapes.input(1), "axis");
    return resolve_axis(to_integers(shapes.argument(1))[0], shapes.input(0).rank());
  }

  template <class T>
  void scan(Row<const T> x, Row<T> y) const {
    T total = multiplies_ ? 1 : 0;
    for (std::int64_t step = 0; step < x.length; ++step) {
      const std::int64_t index = is_reversed_ ? x.length - 1 - step : step;
      const T before = total;
      total = multiplies_ ? numerics::multiply(total, x[index]) : numerics::add(total, x[index]);
      y[index] = is_exclusive_ ? before : total;
    }
  }

  bool multiplies_;
  bool is_exclusive_;
  bool is_reversed_;
};

template <class T>
void log_cumulative_sum_exp(Row<const T> x, Row<T> y) {
  double largest = numerics::kLowest<double>;
  double others = 0;  // The sum of exp(element - largest) over all elements but the largest.
  for (std::int64_t index = 0; index < x.length; ++index) {
    const double element = x[index];
    if (element > largest || std::isnan(element)) {
      others = (others + 1) * numerics::exp(largest - element);
      largest = element;
    } else if (std::isfinite(element)) {
      others += numerics::exp(element - largest);
    }
    y[index] = static_cast<T>(largest + numerics::log1p(others));
  }
}

class LogCumSumExp : public Operator {
 public:
  explicit LogCumSumExp(Setup& setup) : axis_(setup.integer("axis", 0)) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    resolve_axis(axis_, shapes.input(0).rank());
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    constexpr double kCost = 40;
    const Tensor& input = context.input(0);
    const std::size_t axis = resolve_axis(axis_, input.rank());
    dispatch_float(input.type(), [&]<class T>() {
      map_rows<T>(input, split_at(input.shape(), axis, axis + 1), context.output(0),
                  context.threads(), kCost, log_cumulative_sum_exp<T>);
    });
  }

 private:
  std::int64_t axis_;
};

}  // namespace

void register_cumulative(Registry& registry) {
  registry.add<Cumulative, Reduction::kProduct>("CumProd");
  registry.add<Cumulative, Reduction::kSum>("CumSum");
  registry.add<LogCumSumExp>("LogCumSumExp");
}

}  // namespace samebit::ops
