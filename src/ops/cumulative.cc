// CumSum and CumProd: running totals along an axis, taken strictly in order.
#include <cstdint>

#include "numerics/arithmetic.h"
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

}  // namespace

void register_cumulative(Registry& registry) {
  registry.add<Cumulative, Reduction::kProduct>("CumProd");
  registry.add<Cumulative, Reduction::kSum>("CumSum");
}

}  // namespace samebit::ops
