// Reshape, Flatten, Squeeze and Unsqueeze: the same elements, in the same order, in another shape.

#include <optional>
#include <utility>

#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class Reshape : public ReshapingOperator {
 public:
  static void upgrade(Upgrade& upgrade) {
    if (upgrade.node().opset < 5) {
      upgrade.integers_to_input("shape", 1);
    }
  }

  explicit Reshape(Setup& setup) : zero_copies_(setup.opset() < 14 || !setup.flag("allowzero")) {
    setup.expect_inputs(2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Shape wanted(integer_list(shapes.argument(1), "shape"));
    const auto reject = [&](std::string_view reason) {
      fail(ErrorCode::kRunFailed, "cannot reshape {} to {}: {}", input, wanted, reason);
    };
    // A copied dimension counts on neither side, so that -1 has a value even if that one is 0.
    Shape available = input;
    Shape spelled_out;
    Shape output = wanted;
    std::optional<std::size_t> open_axis;
    for (std::size_t axis = 0; axis < wanted.rank(); ++axis) {
      if (wanted[axis] == 0 && zero_copies_) {
        if (axis >= input.rank()) {
          reject(message("0 copies the input's axis {}, which it lacks", axis));
        }
        output[axis] = std::exchange(available[axis], 1);
      } else if (wanted[axis] >= 0) {
        spelled_out.push_back(wanted[axis]);
      } else if (wanted[axis] == -1 && !open_axis) {
        open_axis = axis;
      } else {
        reject("only one dimension may be negative, and it must be -1");
      }
    }
    if (open_axis) {
      const std::int64_t count = available.element_count();
      const std::int64_t divisor = spelled_out.element_count();
      if (divisor == 0) {
        reject("with allowzero, -1 beside a 0 could be any length");
      } else if (count % divisor != 0) {
        reject(message("{} is not a multiple of {}", count, divisor));
      } else {
        output[*open_axis] = count / divisor;
      }
    } else if (output.element_count() != input.element_count()) {
      reject(
          message("they have {} and {} elements", input.element_count(), output.element_count()));
    }
    shapes.set_output(0, std::move(output));
  }

 private:
  /// Whether a 0 stands for the input's dimension on the same axis.
  bool zero_copies_;
};

class Flatten : public ReshapingOperator {
 public:
  explicit Flatten(Setup& setup) : axis_(setup.integer("axis", 1)) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const std::size_t rank = input.rank();
    const std::size_t cut = std::cmp_equal(axis_, rank) ? rank : resolve_axis(axis_, rank);
    const AxisSplit split = split_at(input, cut, rank);
    shapes.set_output(0, {split.outer, split.length});
  }

 private:
  std::int64_t axis_;
};

void axes_to_input(Upgrade& upgrade) {
  if (upgrade.node().opset < 13) {
    upgrade.integers_to_input("axes", 1);
  }
}

class Squeeze : public ReshapingOperator {
 public:
  static void upgrade(Upgrade& upgrade) { axes_to_input(upgrade); }

  explicit Squeeze(Setup& setup) {
    setup.expect_inputs(1, 2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Ints axes = shapes.has_input(1) ? integer_list(shapes.argument(1), "axes") : Ints{};
    const std::vector<bool> named = mark_axis_set(axes, input.rank());
    Shape output;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      if (named[axis] && input[axis] != 1) {
        fail(ErrorCode::kRunFailed, "cannot squeeze axis {} of {}: its length is not 1", axis,
             input);
      }
      if (axes.empty() ? input[axis] != 1 : !named[axis]) {
        output.push_back(input[axis]);
      }
    }
    shapes.set_output(0, std::move(output));
  }
};

class Unsqueeze : public ReshapingOperator {
 public:
  static void upgrade(Upgrade& upgrade) { axes_to_input(upgrade); }

  explicit Unsqueeze(Setup& setup) {
    setup.expect_inputs(2);
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Ints axes = integer_list(shapes.argument(1), "axes");
    Shape output;
    std::size_t next = 0;
    for (const bool is_new : mark_axes(axes, input.rank() + axes.size())) {
      output.push_back(is_new ? 1 : input[next++]);
    }
    shapes.set_output(0, std::move(output));
  }
};

}  // namespace

void register_reshape(Registry& registry) {
  registry.add<Flatten>("Flatten");
  registry.add<Reshape>("Reshape");
  registry.add<Squeeze>("Squeeze");
  registry.add<Unsqueeze>("Unsqueeze");
}

}  // namespace samebit::ops
