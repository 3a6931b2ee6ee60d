// CenterCropPad: the middle of a tensor, cropped or padded with zeros to given lengths.

#include <algorithm>
#include <optional>

#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

class CenterCropPad : public Operator {
 public:
  explicit CenterCropPad(Setup& setup) : axes_(setup.find<Ints>("axes")) {
    setup.expect_inputs(2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    Shape shape = shapes.input(0);
    const Ints axes = axes_.value_or(counting_to(static_cast<std::int64_t>(shape.rank())));
    mark_axes(axes, shape.rank());
    const Shape lengths = length_list(shapes.argument(1), "shape");
    if (lengths.rank() != axes.size()) {
      fail(ErrorCode::kRunFailed, "'shape' is {}, but must have an entry for each of {} axes",
           lengths, axes.size());
    }
    for (std::size_t index = 0; index < axes.size(); ++index) {
      shape[resolve_axis(axes[index], shape.rank())] = lengths[index];
    }
    shapes.set_output(0, shape);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    if (input.size() == 0) {
      fill_with_zeros(output);
      return;
    }
    const Strides input_strides = row_major_strides(input.shape());
    const Strides output_strides = row_major_strides(output.shape());
    Shape window = input.shape();
    std::int64_t source = 0;
    std::int64_t target = 0;
    for (std::size_t axis = 0; axis < window.rank(); ++axis) {
      window[axis] = std::min(window[axis], output.shape()[axis]);
      source += (input.shape()[axis] - window[axis]) / 2 * input_strides[axis];
      target += (output.shape()[axis] - window[axis]) / 2 * output_strides[axis];
    }
    if (window != output.shape()) {
      fill_with_zeros(output);
    }
    const ElementType type = input.type();
    copy_strided(type, window, advance(input.data(), type, source), input_strides,
                 advance(output.data(), type, target), output_strides, context.threads());
  }

 private:
  std::optional<Ints> axes_;
};

}  // namespace

void register_center_crop_pad(Registry& registry) {
  registry.add<CenterCropPad>("CenterCropPad");
}

}  // namespace samebit::ops
