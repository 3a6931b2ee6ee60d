// Resize, in whatever layout its input has. Its tables are made once for each shape.

#include "ops/image/resize.h"

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "cpu/step.h"
#include "fuse/layout.h"

namespace samebit::cpu {
namespace {

class ResizeStep final : public NodeStep<ops::Resize> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const ElementType type = type_of(node_.inputs[0]);
    Shape shape = binder.shape(node_.inputs[0]);
    const Shape order = axes_by_falling_stride(shape, binder.strides(node_.inputs[0]));
    Address source = binder.read(node_.inputs[0], strides_in_order(shape, order));
    const std::vector<ops::ResizeAxis> axes = changed_axes(binder);

    if (axes.empty()) {
      const Address target = binder.write(node_.outputs[0], strides_in_order(shape, order));
      binder.emit("copy", 0, [=, count = shape.element_count()](const Frame& frame) {
        copy_elements(type, frame.at<std::byte>(source), count, frame.at<std::byte>(target));
      });
      return;
    }
    std::vector<AxisResize> resizes;
    for (const ops::ResizeAxis& axis : axes) {
      const auto place = static_cast<std::size_t>(
          std::ranges::find(order, static_cast<Index>(axis.index)) - order.begin());
      const ops::AxisSplit split = ops::split_at(permuted(shape, order), place, place + 1);
      shape[axis.index] = axis.output;
      const Address target = &axis == &axes.back()
                                 ? binder.write(node_.outputs[0], strides_in_order(shape, order))
                                 : binder.scratch(shape.element_count() * size_of(type));
      resizes.push_back({{op_.geometry(), axis}, split, std::exchange(source, target), target});
    }
    binder.emit("resize", 0, [type, resizes = std::move(resizes)](const Frame& frame) {
      for (const AxisResize& resize : resizes) {
        resize.resampler.apply(type, resize.split, frame.at<std::byte>(resize.source),
                               frame.at<std::byte>(resize.target), frame.threads);
      }
    });
  }

 private:
  struct AxisResize {
    ops::Resampler resampler;
    ops::AxisSplit split;
    Address source;
    Address target;
  };

  std::vector<ops::ResizeAxis> changed_axes(Binder& binder) const {
    std::vector<Value> values(node_.inputs.size());
    std::vector<const Value*> inputs(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (const Tensor* argument = binder.argument(node_.inputs[index])) {
        values[index] = *argument;
        inputs[index] = &values[index];
      }
    }
    return op_.geometry().axes(ops::Shapes(inputs, {}));
  }
};

}  // namespace

std::optional<Claim> claim_resize(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* op = claimer.index().graph().operator_as<ops::Resize>(id);
  if (op == nullptr || op->geometry().crops()) {
    return std::nullopt;
  }
  const ElementType type = claimer.index().type(node.inputs[0]);
  if (op->geometry().mode() != ops::Interpolation::kNearest && !kFloatTypes.contains(type)) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<ResizeStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
