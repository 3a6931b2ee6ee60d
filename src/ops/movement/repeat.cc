// Expand and Tile: a tensor repeated along its axes.

#include <utility>

#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/broadcast.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

class Expand : public ViewOperator {
 public:
  explicit Expand(Setup& setup) {
    setup.expect_inputs(2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, broadcast(shapes.input(0), length_list(shapes.argument(1), "shape")));
  }

  std::optional<View> view(const Shapes& shapes, std::size_t /*output*/,
                           const Strides& strides) const override {
    return View{0, broadcast_strides(shapes.input(0), strides, shapes.output(0))};
  }
};

class Tile : public Operator {
 public:
  explicit Tile(Setup& setup) : repeats_one_axis_(setup.opset() < 6) {
    setup.expect_inputs(repeats_one_axis_ ? 3 : 2);
    const TypeSet count_types = repeats_one_axis_ ? kIndexTypes | kFloatTypes : kIndexTypes;
    setup.shape_argument(1, count_types);
    setup.shape_argument(2, count_types);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Shape counts = repeats(shapes);
    Shape output = input;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      if (__builtin_mul_overflow(input[axis], counts[axis], &output[axis])) {
        fail(ErrorCode::kOutOfMemory, "{} repeated {} times has too many elements", input, counts);
      }
    }
    shapes.set_output(0, std::move(output));
  }

  /// Repeats the input along the last axis that grows, into a corner of the output. That corner
  /// then grows along one earlier axis after another, by copies of ever longer blocks.
  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    std::size_t axes = input.rank();
    while (axes > 0 && input.shape()[axes - 1] == output.shape()[axes - 1]) {
      --axes;
    }
    if (axes == 0) {
      copy_tensor(input, output, context.threads());
      return;
    }
    const Strides strides = row_major_strides(output.shape());
    for (std::size_t axis = axes; axis-- > 0;) {
      const bool is_first = axis + 1 == axes;
      const std::int64_t present = is_first ? 0 : 1;
      const std::int64_t block = input.shape()[axis] * strides[axis];
      Shape shape = input.shape().slice(0, axis);
      Strides from = (is_first ? row_major_strides(input.shape()) : strides).slice(0, axis);
      Strides to = strides.slice(0, axis);
      shape.append({output.shape()[axis] / input.shape()[axis] - present, block});
      from.append({0, 1});
      to.append({block, 1});
      copy_strided(input.type(), shape, is_first ? input.data() : output.data(), from,
                   advance(output.data(), input.type(), present * block), to, context.threads());
    }
  }

 private:
  Shape repeats(const Shapes& shapes) const {
    const std::size_t rank = shapes.input(0).rank();
    if (repeats_one_axis_) {
      expect_one_element(shapes.input(1), "tiles");
      expect_one_element(shapes.input(2), "axis");
      const std::size_t axis = resolve_axis(integer_list(shapes.argument(2), "axis")[0], rank);
      Shape counts = Shape::filled(rank, 1);
      counts[axis] = length_list(shapes.argument(1), "tiles")[0];
      return counts;
    }
    Shape counts = length_list(shapes.argument(1), "repeats");
    if (counts.rank() != rank) {
      fail(ErrorCode::kRunFailed, "'repeats' is {}, but the input has rank {}", counts, rank);
    }
    return counts;
  }

  /// Before opset 6, the inputs are one count and the axis that it is for.
  bool repeats_one_axis_;
};

}  // namespace

void register_repeat(Registry& registry) {
  registry.add<Expand>("Expand");
  registry.add<Tile>("Tile");
}

}  // namespace samebit::ops
