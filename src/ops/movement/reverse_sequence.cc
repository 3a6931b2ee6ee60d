// ReverseSequence: reverses the first steps of each row of a batch, a different number for each.

#include <algorithm>

#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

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
    expect_shape(shapes.input(1), {input[batch_axis_]}, "'sequence_lens'");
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
      const std::int64_t length = checked_length(lengths[row], steps, "'sequence_lens'", row);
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

}  // namespace

void register_reverse_sequence(Registry& registry) {
  registry.add<ReverseSequence>("ReverseSequence");
}

}  // namespace samebit::ops
