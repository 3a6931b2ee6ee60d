// ReverseSequence and TensorScatter: moves along a time axis that differ for each row of a batch.

#include <algorithm>

#include "base/stoppable.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

void expect_one_for_each_row(const Shape& shape, std::int64_t rows, std::string_view name) {
  if (shape != Shape{rows}) {
    fail(ErrorCode::kRunFailed, "'{}' has the shape {}, but must have [{}]", name, shape, rows);
  }
}

class ReverseSequence : public Operator {
 public:
  explicit ReverseSequence(Setup& setup)
      : batch_axis_(setup.integer("batch_axis", 1)), time_axis_(setup.integer("time_axis", 0)) {
    if (std::min(batch_axis_, time_axis_) != 0 || std::max(batch_axis_, time_axis_) != 1) {
      fail(ErrorCode::kInvalidModel,
           "'batch_axis' is {} and 'time_axis' is {}, but one must be 0 and the other 1",
           batch_axis_, time_axis_);
    }
    setup.expect_inputs(2);
    setup.input(1, {ElementType::kInt64});
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    if (input.rank() < 2) {
      fail(ErrorCode::kRunFailed, "the input has rank {}, but needs at least 2", input.rank());
    }
    expect_one_for_each_row(shapes.input(1), input[batch_axis_], "sequence_lens");
    shapes.set_output(0, input);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::span<const std::int64_t> lengths = context.input(1).elements<std::int64_t>();
    const Strides strides = row_major_strides(input.shape());
    const std::int64_t steps = input.shape()[time_axis_];
    const std::int64_t step_stride = strides[time_axis_];
    const ElementType type = input.type();
    for (const std::int64_t row : stoppable(std::ssize(lengths), 100 + steps * strides[1])) {
      const std::int64_t length = lengths[row];
      if (length < 0 || length > steps) {
        fail(ErrorCode::kRunFailed, "element {} of 'sequence_lens' is {}, but must be from 0 to {}",
             row, length, steps);
      }
      const auto copy_steps = [&](std::int64_t count, std::int64_t from, std::int64_t direction,
                                  std::int64_t to) {
        if (count > 0) {
          const std::int64_t start = row * strides[batch_axis_];
          copy_strided(type, {count, strides[1]},
                       advance(input.data(), type, start + from * step_stride),
                       {direction * step_stride, 1},
                       advance(context.output(0).data(), type, start + to * step_stride),
                       {step_stride, 1}, context.threads());
        }
      };
      copy_steps(length, length - 1, -1, 0);
      copy_steps(steps - length, length, 1, length);
    }
  }

 private:
  std::int64_t batch_axis_;
  std::int64_t time_axis_;
};

class TensorScatter : public Operator {
 public:
  explicit TensorScatter(Setup& setup)
      : axis_(setup.integer("axis", -2)),
        mode_(setup.choice<Mode>("mode", {"linear", "circular"})) {
    setup.expect_inputs(2, 3);
    setup.set_output(0, setup.input(1, {setup.input(0)}));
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
    if (shapes.has_input(2)) {
      expect_one_for_each_row(shapes.input(2), cache[0], "write_indices");
    }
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

void register_time_axis(Registry& registry) {
  registry.add<ReverseSequence>("ReverseSequence");
  registry.add<TensorScatter>("TensorScatter");
}

}  // namespace samebit::ops
