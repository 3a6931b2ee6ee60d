// UnfoldTensor, which is PyTorch's Tensor.unfold: the windows along one axis, as a view.

#include <algorithm>

#include "ops/core/axes.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class UnfoldTensor : public ViewOperator {
 public:
  explicit UnfoldTensor(Setup& setup)
      : axis_(setup.integer("dim", -1)),
        size_(setup.integer_within("size", {.least = 0})),
        step_(setup.integer_within("step", {.least = 1}, 1)) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    Shape output = shapes.input(0);
    const std::size_t axis = resolve_axis(axis_, output.rank());
    if (size_ > output[axis]) {
      fail(ErrorCode::kRunFailed, "attribute 'size' is {}, but axis {} of {} is shorter", size_,
           axis, output);
    }
    output[axis] = (output[axis] - size_) / step_ + 1;
    output.push_back(size_);
    shapes.set_output(0, std::move(output));
  }

  std::optional<View> view(const Shapes& shapes, std::size_t /*output*/,
                           const Strides& strides) const override {
    const std::size_t axis = resolve_axis(axis_, strides.rank());
    View view{0, strides};
    view.strides.push_back(strides[axis]);
    // A longer step is never taken, and could overflow.
    view.strides[axis] *= std::min(step_, shapes.input(0)[axis]);
    return view;
  }

 private:
  std::int64_t axis_;
  std::int64_t size_;
  std::int64_t step_;
};

}  // namespace

void register_unfold(Registry& registry) {
  registry.add<UnfoldTensor>("com.microsoft.UnfoldTensor");
}

}  // namespace samebit::ops
