#include "ops/normalization/early_mean_variance.h"

#include <functional>
#include <vector>

#include "ops/core/axes.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

namespace samebit::ops {
namespace {

constexpr int kFirstOpsetWithAxes = 9;

class MeanSubtraction : public Operator {
 public:
  explicit MeanSubtraction(Setup& setup) : axes_(setup.required<Ints>("axes")) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    mark_axes(axes_, shapes.input(0).rank());
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::vector<bool> reduced = mark_axes(axes_, input.rank());
    Tensor means(input.type(), reduced_shape(input.shape(), reduced, true));
    reduce(Reduction::kMean, input, reduced, means, context.threads());
    dispatch_float(input.type(), [&]<class T>() {
      map_pairs<T>(input, means, context.output(0), context.threads(), std::minus<T>());
    });
  }

 private:
  Ints axes_;
};

}  // namespace

void upgrade_mean_variance(Upgrade& upgrade) {
  Attributes& attributes = upgrade.node().attributes;
  if (upgrade.node().opset < kFirstOpsetWithAxes && !attributes.contains("axes")) {
    const bool is_across = attributes.find<std::int64_t>("across_channels").value_or(0) == 1;
    attributes.set("axes", is_across ? Ints{0, 1, 2, 3} : Ints{0, 2, 3});
    attributes.erase("across_channels");
  }
}

std::unique_ptr<Operator> create_mean_subtraction(Setup& setup) {
  if (setup.opset() >= kFirstOpsetWithAxes || setup.integer("normalize_variance", 1) == 1) {
    return nullptr;
  }
  return std::make_unique<MeanSubtraction>(setup);
}

}  // namespace samebit::ops
