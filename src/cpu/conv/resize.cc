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
    std::vector<ops::ResizeAxis> axes = changed_axes(binder);
    if (op_.geometry().mode() == ops::Interpolation::kNearest && size_of(type) == sizeof(float)) {
      // Picking gives the same in any order. Doubling comes last, to join the pass before it.
      std::ranges::stable_partition(axes, [&](const ops::ResizeAxis& axis) {
        return std::cmp_not_equal(axis.index, order.back()) || axis.output != 2 * axis.input;
      });
    }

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
      ops::Resampler resampler(op_.geometry(), axis);
      if (!resizes.empty() && !resizes.back().doubles && resizes.back().split.inner > 1 &&
          resizes.back().split.inner <= kLongestDoubledRun &&
          resampler.doubles_last_axis(type, split)) {
        resizes.back().doubles = true;
      } else {
        resizes.push_back({.resampler = std::move(resampler), .split = split});
      }
      resizes.back().count = shape.element_count();
    }
    for (AxisResize& resize : resizes) {
      resize.target = &resize == &resizes.back()
                          ? binder.write(node_.outputs[0], strides_in_order(shape, order))
                          : binder.scratch(resize.count * size_of(type));
      resize.source = std::exchange(source, resize.target);
    }
    binder.emit("resize", 0, [type, resizes = std::move(resizes)](const Frame& frame) {
      for (const AxisResize& resize : resizes) {
        const auto* from = frame.at<std::byte>(resize.source);
        auto* to = frame.at<std::byte>(resize.target);
        if (resize.doubles) {
          resize.resampler.apply_and_double(resize.split, from, to, frame.threads);
        } else {
          resize.resampler.apply(type, resize.split, from, to, frame.threads);
        }
      }
    });
  }

 private:
  /// A job cannot stop within a run.
  static constexpr Index kLongestDoubledRun = 1 << 16;

  struct AxisResize {
    ops::Resampler resampler;
    ops::AxisSplit split;
    /// Whether the same pass doubles the axis that lies last in memory.
    bool doubles = false;
    /// Of the target's elements.
    Index count = 0;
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
