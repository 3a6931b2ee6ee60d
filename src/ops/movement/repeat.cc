// Expand and Tile: a tensor repeated along its axes.

#include <utility>

#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/broadcast.h"
#include "ops/core/registry.h"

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

  /// Sees each axis of the output as two: the number of the repeat, and the index within it.
  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    const Strides input_strides = row_major_strides(input.shape());
    Shape pairs;
    Strides strides;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const std::int64_t length = input.shape()[axis];
      pairs.append({output.shape()[axis] / length, length});
      strides.append({0, input_strides[axis]});
    }
    copy_strided(input.type(), pairs, input.data(), strides, output.data(),
                 row_major_strides(pairs), context.threads());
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
