// TensorScatter: writes new steps into a cache, at a different place for each row of a batch.

#include <algorithm>

#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

class TensorScatter : public Operator {
 public:
  explicit TensorScatter(Setup& setup)
      : axis_(setup.integer("axis", -2)),
        mode_(setup.choice<Mode>("mode", {"linear", "circular"})) {
    setup.expect_inputs(2, 3);
    setup.set_output(0, setup.input(1, {setup.input(0)}));
    setup.updates_in_place(0, 0);
    setup.optional_input(2, {ElementType::kInt64});
  }

  void infer(Shapes& shapes) const override {
    const Shape& cache = shapes.input(0);
    const Shape& update = shapes.input(1);
    const std::size_t axis = resolve_axis(axis_, cache.rank());
    if (axis == 0) {
      fail(ErrorCode::kRunFailed, "axis {} is the batch axis, but must be a later one", axis_);
    }
    if (update.rank() != cache.rank() || update[axis] > cache[axis] ||
        without_axis(update, axis) != without_axis(cache, axis)) {
      fail(ErrorCode::kRunFailed,
           "'update' has the shape {}, which may differ from {} only by being shorter on axis {}",
           update, cache, axis);
    }
    expect_shape(shapes, 2, {cache[0]}, "'write_indices'");
    shapes.set_output(0, cache);
  }

  void run(Context& context) const override {
    const Tensor& update = context.input(1);
    Tensor& cache = context.output(0);
    copy_tensor(context.input(0), cache, context.threads());
    const ElementType type = cache.type();
    const std::size_t axis = resolve_axis(axis_, cache.rank());
    const AxisSplit split = split_at(cache.shape(), axis, axis + 1);
    const std::int64_t steps = update.shape()[axis];
    const std::int64_t blocks = split.outer / cache.shape()[0];
    for (const std::int64_t row : stoppable(cache.shape()[0], 100 + blocks * steps * split.inner)) {
      const auto copy_steps = [&](std::int64_t count, std::int64_t from, std::int64_t to) {
        if (count > 0) {
          copy_strided(
              type, {blocks, count * split.inner},
              advance(update.data(), type, (row * blocks * steps + from) * split.inner),
              {steps * split.inner, 1},
              advance(cache.data(), type, (row * blocks * split.length + to) * split.inner),
              {split.length * split.inner, 1}, context.threads());
        }
      };
      const std::int64_t start = start_of(row, steps, split.length, context);
      const std::int64_t before_wrap = std::min(steps, split.length - start);
      copy_steps(before_wrap, 0, start);
      copy_steps(steps - before_wrap, before_wrap, 0);
    }
  }

 private:
  enum class Mode : std::uint8_t { kLinear, kCircular };

  std::int64_t start_of(std::int64_t row, std::int64_t steps, std::int64_t capacity,
                        const Context& context) const {
    const std::int64_t start =
        context.has_input(2) ? context.input(2).elements<std::int64_t>()[row] : 0;
    if (mode_ == Mode::kCircular) {
      return (start % capacity + capacity) % capacity;
    }
    if (start < 0 || start > capacity - steps) {
      fail(
          ErrorCode::kRunFailed,
          "element {} of 'write_indices' is {}, but must be from 0 to {} for {} steps to fit in {}",
          row, start, capacity - steps, steps, capacity);
    }
    return start;
  }

  std::int64_t axis_;
  Mode mode_;
};

}  // namespace

void register_tensor_scatter(Registry& registry) {
  registry.add<TensorScatter>("TensorScatter");
}

}  // namespace samebit::ops
