// Transpose: the axes in another order.

#include <algorithm>

#include "ops/core/axes.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class Transpose : public ViewOperator {
 public:
  explicit Transpose(Setup& setup) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0));
    if (const std::optional<Ints> order = setup.find<Ints>("perm")) {
      order_ = Shape(*order);
      const Ints axes = counting_to(std::ssize(*order));
      if (!std::ranges::is_permutation(*order, axes)) {
        fail(ErrorCode::kInvalidModel, "attribute 'perm' is {}, but must name 0 to {} once each",
             *order_, axes.back());
      }
    }
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    if (order_ && order_->rank() != input.rank()) {
      fail(ErrorCode::kRunFailed, "attribute 'perm' is {}, but the input has rank {}", *order_,
           input.rank());
    }
    shapes.set_output(0, reordered(input));
  }

  std::optional<View> view(const Shapes& /*shapes*/, std::size_t /*output*/,
                           const Strides& strides) const override {
    return View{0, reordered(strides)};
  }

 private:
  Shape reordered(Shape list) const {
    if (order_) {
      return permuted(list, *order_);
    }
    std::ranges::reverse(list);
    return list;
  }

  /// Without it, the axes are reversed.
  std::optional<Shape> order_;
};

}  // namespace

void register_transpose(Registry& registry) {
  registry.add<Transpose>("Transpose");
}

}  // namespace samebit::ops
