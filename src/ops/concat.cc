// Concat: tensors joined along an axis.

#include <utility>

#include "base/elements.h"
#include "ops/axes.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

/// Up to this many elements, planning a strided copy costs more than it can save.
constexpr std::int64_t kSmallSize = 4096;

class Concat : public Operator {
 public:
  explicit Concat(Setup& setup)
      : axis_(setup.opset() < 4 ? setup.integer("axis", 1) : setup.required<std::int64_t>("axis")) {
    const ElementType type = setup.input(0);
    for (std::size_t index = 1; index < setup.input_count(); ++index) {
      setup.input(index, {type});
    }
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    Shape output = shapes.input(0);
    const std::size_t axis = resolve_axis(axis_, output.rank());
    std::int64_t total = 0;
    for (std::size_t index = 0; index < shapes.input_count(); ++index) {
      const Shape& input = shapes.input(index);
      if (input.rank() == output.rank()) {
        output[axis] = input[axis];
      }
      if (input != output) {
        fail(ErrorCode::kRunFailed,
             "input 0 has the shape {} and input {} has {}, but they may differ only on axis {}",
             shapes.input(0), index, input, axis);
      }
      if (__builtin_add_overflow(total, input[axis], &total)) {
        fail(ErrorCode::kOutOfMemory, "the lengths on axis {} add up to more than 2^63", axis);
      }
    }
    output[axis] = total;
    shapes.set_output(0, std::move(output));
  }

  /// Seen as matrices that are cut before the axis, the inputs lie side by side in the output.
  void run(Context& context) const override {
    Tensor& output = context.output(0);
    const ElementType type = output.type();
    const std::size_t axis = resolve_axis(axis_, output.rank());
    const std::int64_t rows = output.shape().slice(0, axis).element_count();
    void* target = output.data();
    for (std::size_t index = 0; index < context.input_count(); ++index) {
      const Tensor& input = context.input(index);
      const std::int64_t width = input.size() / rows;
      if (rows == 1 && width <= kSmallSize) {
        copy_elements(type, input.data(), width, target);
      } else {
        copy_strided(type, {rows, width}, input.data(), {width, 1}, target,
                     {output.size() / rows, 1}, context.threads());
      }
      target = advance(target, type, width);
    }
  }

 private:
  std::int64_t axis_;
};

}  // namespace

void register_concat(Registry& registry) {
  registry.add<Concat>("Concat");
}

}  // namespace samebit::ops
