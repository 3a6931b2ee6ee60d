// Slice, DynamicSlice and Split: parts of a tensor, cut out along its axes.

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bends.h"
#include "base/memory.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// The indices that a slice takes from one axis.
struct Selection {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

/// Exporters write these for a slice that has no end, whichever way it steps.
bool is_open_end(std::int64_t end) {
  return end == std::numeric_limits<std::int32_t>::max() ||
         end == std::numeric_limits<std::int64_t>::max();
}

Selection select(std::int64_t length, std::int64_t start, std::int64_t end, std::int64_t step) {
  if (length == 0) {
    return {};
  }
  const bool forwards = step > 0;
  const auto resolve = [&](std::int64_t index, std::int64_t lowest) {
    return std::clamp(index < 0 ? index + length : index, lowest, forwards ? length : length - 1);
  };
  start = resolve(start, 0);
  end = !forwards && is_open_end(end) ? -1 : resolve(end, forwards ? 0 : -1);
  const std::int64_t distance = forwards ? end - start : start - end;
  if (distance <= 0) {
    return {};
  }
  // A longer step takes the same single element, but could overflow when negated or scaled.
  step = std::clamp(step, -length, length);
  return {start, divide_rounding_up(distance, forwards ? step : -step), step};
}

class Slice : public ViewOperator {
 public:
  static void upgrade(Upgrade& upgrade) {
    if (upgrade.node().opset < 10) {
      upgrade.integers_to_input("starts", kStarts);
      upgrade.integers_to_input("ends", kEnds);
      upgrade.integers_to_input("axes", kAxes);
    }
  }

  explicit Slice(Setup& setup) {
    setup.expect_inputs(3, 5);
    for (const std::size_t index : {kStarts, kEnds, kAxes, kSteps}) {
      setup.shape_argument(index);
    }
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    Shape output = shapes.input(0);
    for_each_cut(shapes, [&](std::size_t axis, const Selection& cut) { output[axis] = cut.count; });
    shapes.set_output(0, std::move(output));
  }

  std::optional<View> view(const Shapes& shapes, std::size_t /*output*/,
                           const Strides& strides) const override {
    View view{0, strides};
    for_each_cut(shapes, [&](std::size_t axis, const Selection& cut) {
      view.offset += cut.first * strides[axis];
      view.strides[axis] *= cut.step;
    });
    return view;
  }

 private:
  static constexpr std::size_t kStarts = 1;
  static constexpr std::size_t kEnds = 2;
  static constexpr std::size_t kAxes = 3;
  static constexpr std::size_t kSteps = 4;

  static void for_each_cut(const Shapes& shapes,
                           FunctionRef<void(std::size_t axis, const Selection&)> action) {
    const Ints starts = integer_list(shapes.argument(kStarts), "starts");
    const auto matching_list = [&](std::size_t index, std::string_view name) {
      Ints list = integer_list(shapes.argument(index), name);
      if (list.size() != starts.size()) {
        fail(ErrorCode::kRunFailed, "'starts' is {} and '{}' is {}, but they must be equally long",
             Shape(starts), name, Shape(list));
      }
      return list;
    };
    const Ints ends = matching_list(kEnds, "ends");
    const Ints steps =
        shapes.has_input(kSteps) ? matching_list(kSteps, "steps") : Ints(starts.size(), 1);
    const Ints axes =
        shapes.has_input(kAxes) ? matching_list(kAxes, "axes") : counting_to(std::ssize(starts));
    const Shape& input = shapes.input(0);
    mark_axes(axes, input.rank());
    for (std::size_t index = 0; index < axes.size(); ++index) {
      if (steps[index] == 0) {
        fail(ErrorCode::kRunFailed, "'steps' is {}, but a step cannot be 0", Shape(steps));
      }
      const std::size_t axis = resolve_axis(axes[index], input.rank());
      action(axis, select(input[axis], starts[index], ends[index], steps[index]));
    }
  }
};

/// The forerunner of Slice with inputs, which has no steps.
class DynamicSlice : public Slice {
 public:
  static void upgrade(Upgrade& /*upgrade*/) {}

  explicit DynamicSlice(Setup& setup) : Slice(setup) { setup.expect_inputs(3, 4); }
};

class Split : public ViewOperator {
 public:
  static void upgrade(Upgrade& upgrade) {
    if (upgrade.node().opset < 13) {
      upgrade.integers_to_input("split", 1);
    }
  }

  explicit Split(Setup& setup)
      : axis_(setup.integer("axis", 0)),
        part_count_(static_cast<std::int64_t>(setup.output_count())),
        last_may_be_shorter_(setup.opset() >= 18) {
    setup.expect_inputs(1, 2);
    setup.shape_argument(1, setup.opset() == 1 ? kIndexTypes | kFloatTypes : kIndexTypes);
    if (part_count_ == 0) {
      fail(ErrorCode::kInvalidModel, "it needs at least one output");
    }
    if (setup.opset() >= 18) {
      const std::optional<std::int64_t> declared = setup.find<std::int64_t>("num_outputs");
      if (declared.has_value() == setup.has_input(1)) {
        fail(ErrorCode::kInvalidModel,
             "it needs either the input 'split' or the attribute 'num_outputs', and not both");
      }
      if (declared && *declared != part_count_) {
        fail(ErrorCode::kInvalidModel, "attribute 'num_outputs' is {}, but it has {} outputs",
             *declared, part_count_);
      }
    }
    for (std::size_t index = 0; index < setup.output_count(); ++index) {
      setup.set_output(index, setup.input(0));
    }
  }

  void infer(Shapes& shapes) const override {
    Shape part = shapes.input(0);
    const std::size_t axis = resolve_axis(axis_, part.rank());
    const bool has_lengths = shapes.has_input(1) && shapes.argument(1).size() > 0;
    if (shapes.has_input(1) && !has_lengths) {
      note_bend("'split' is empty, and counts as left out");
    }
    const Shape lengths =
        has_lengths ? given_parts(shapes.argument(1), part[axis]) : equal_parts(part[axis]);
    for (std::size_t index = 0; index < lengths.rank(); ++index) {
      part[axis] = lengths[index];
      shapes.set_output(index, part);
    }
  }

  std::optional<View> view(const Shapes& shapes, std::size_t output,
                           const Strides& strides) const override {
    const std::size_t axis = resolve_axis(axis_, strides.rank());
    std::int64_t first = 0;
    for (std::size_t earlier = 0; earlier < output; ++earlier) {
      first += shapes.output(earlier)[axis];
    }
    return View{first * strides[axis], strides};
  }

 private:
  Shape given_parts(const Tensor& split, std::int64_t length) const {
    Shape lengths = length_list(split, "split");
    if (std::cmp_not_equal(lengths.rank(), part_count_)) {
      fail(ErrorCode::kRunFailed, "'split' is {}, but there are {} outputs", lengths, part_count_);
    }
    expect_split(lengths, length);
    return lengths;
  }

  Shape equal_parts(std::int64_t length) const {
    const std::int64_t usual = divide_rounding_up(length, part_count_);
    const std::int64_t last = length - usual * (part_count_ - 1);
    if (last < 0 || (last != usual && !last_may_be_shorter_)) {
      fail(ErrorCode::kRunFailed,
           "cannot split a length of {} into {} equal parts; give their lengths in 'split'", length,
           part_count_);
    }
    Shape lengths = Shape::filled(part_count_, usual);
    lengths.back() = last;
    return lengths;
  }

  std::int64_t axis_;
  std::int64_t part_count_;
  bool last_may_be_shorter_;
};

}  // namespace

void register_slice(Registry& registry) {
  registry.add<DynamicSlice>("DynamicSlice");
  registry.add<Slice>("Slice");
  registry.add<Split>("Split");
}

}  // namespace samebit::ops
