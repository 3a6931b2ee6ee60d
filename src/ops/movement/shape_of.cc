// Shape and Size: a tensor's dimensions and its number of elements.

#include <algorithm>
#include <limits>

#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class ShapeOf : public Operator {
 public:
  explicit ShapeOf(Setup& setup) {
    setup.expect_inputs(1);
    setup.input(0);
    setup.reads_only_shapes();
    setup.set_output(0, ElementType::kInt64);
    if (setup.opset() >= 15) {
      start_ = setup.integer("start", start_);
      end_ = setup.integer("end", end_);
    }
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, {std::ssize(selected(shapes.input(0)))});
  }

  void run(Context& context) const override {
    std::ranges::copy(selected(context.shapes().input(0)),
                      context.output(0).elements<std::int64_t>().begin());
  }

 private:
  std::span<const std::int64_t> selected(const Shape& shape) const {
    const auto rank = static_cast<std::int64_t>(shape.rank());
    const auto resolve = [&](std::int64_t axis) {
      return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t first = resolve(start_);
    return {shape.begin() + first, shape.begin() + std::max(first, resolve(end_))};
  }

  std::int64_t start_ = 0;
  std::int64_t end_ = std::numeric_limits<std::int64_t>::max();
};

class Size : public Operator {
 public:
  explicit Size(Setup& setup) {
    setup.expect_inputs(1);
    setup.input(0);
    setup.reads_only_shapes();
    setup.set_output(0, ElementType::kInt64);
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, {}); }

  void run(Context& context) const override {
    context.output(0).elements<std::int64_t>()[0] = context.shapes().input(0).element_count();
  }
};

}  // namespace

void register_shape_of(Registry& registry) {
  registry.add<ShapeOf>("Shape");
  registry.add<Size>("Size");
}

}  // namespace samebit::ops
