// Pad: borders added to a tensor, or cut off it where the amounts are negative. Cutting comes
// first, so a border repeats only elements that are kept.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/elements.h"
#include "ops/arguments.h"
#include "ops/axes.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

enum class Mode : std::uint8_t { kConstant, kReflect, kEdge, kWrap };

/// One axis of the output: a border, `kept` input slices from index `first` on, and a border.
struct PaddedAxis {
  std::int64_t before = 0;
  std::int64_t first = 0;
  std::int64_t kept = 0;
  std::int64_t after = 0;

  std::int64_t length() const { return before + kept + after; }
};

PaddedAxis pad_axis(std::size_t axis, std::int64_t length, std::int64_t before,
                    std::int64_t after) {
  std::int64_t total = 0;
  if (__builtin_add_overflow(before, after, &total) ||
      __builtin_add_overflow(total, length, &total) || total < 0) {
    fail(ErrorCode::kRunFailed, "cannot pad axis {}, whose length is {}, by {} and {}", axis,
         length, before, after);
  }
  const auto cut = [&](std::int64_t amount) {
    return -std::clamp<std::int64_t>(amount, -length, 0);
  };
  const std::int64_t kept = std::max<std::int64_t>(length - cut(before) - cut(after), 0);
  const std::int64_t border = std::clamp<std::int64_t>(before, 0, total);
  return {border, kept > 0 ? cut(before) : 0, kept, total - border - kept};
}

/// Where the slice `distance` places beyond the last kept one is copied from, counted outwards
/// from that one too. The result is below `distance`, so a border can be built from itself.
std::int64_t border_source(Mode mode, std::int64_t distance, std::int64_t kept) {
  if (mode == Mode::kEdge || kept == 1) {
    return 0;
  }
  if (mode == Mode::kWrap) {
    return distance - kept;
  }
  return distance < kept ? -distance : distance - 2 * (kept - 1);
}

/// Writes an output from the innermost axis outwards. Borders are whole slices of the output.
template <class Element>
struct Padder {
  Mode mode;
  Element constant;
  /// Up to the last axis that changes.
  std::span<const PaddedAxis> axes;
  const Strides& source_strides;
  const Strides& target_strides;

  void write(std::size_t axis, const Element* source, Element* target) const {
    const auto [before, first, kept, after] = axes[axis];
    const std::int64_t size = target_strides[axis];
    source += first * source_strides[axis];
    Element* const inside = target + before * size;
    if (axis + 1 == axes.size()) {
      std::copy_n(source, kept * size, inside);
    } else {
      for (std::int64_t index = 0; index < kept; ++index) {
        write(axis + 1, source + index * source_strides[axis], inside + index * size);
      }
    }
    if (mode == Mode::kConstant) {
      std::fill_n(target, before * size, constant);
      std::fill_n(inside + kept * size, after * size, constant);
    } else {
      extend(inside, -size, before, kept);
      extend(inside + (kept - 1) * size, size, after, kept);
    }
  }

  /// Adds `count` slices beyond the one at `edge`. `step` leads outwards, by one slice.
  void extend(Element* edge, std::int64_t step, std::int64_t count, std::int64_t kept) const {
    const std::int64_t size = std::abs(step);
    for (std::int64_t distance = 1; distance <= count; ++distance) {
      const Element* const source = edge + border_source(mode, distance, kept) * step;
      if (size == 1) {
        edge[distance * step] = *source;
      } else {
        std::copy_n(source, size, edge + distance * step);
      }
    }
  }
};

class Pad : public Operator {
 public:
  static void upgrade(Upgrade& upgrade) {
    const int opset = upgrade.node().opset;
    if (opset < 11) {
      upgrade.integers_to_input(opset == 1 ? "paddings" : "pads", kPads);
      upgrade.real_to_input("value", kConstantValue);
    }
  }

  explicit Pad(Setup& setup)
      : mode_(setup.choice<Mode>("mode", {"constant", "reflect", "edge", "wrap"})) {
    setup.expect_inputs(2, setup.opset() < 18 ? 3 : 4);
    const ElementType type = setup.input(0);
    setup.shape_argument(kPads);
    setup.optional_input(kConstantValue, {type});
    setup.shape_argument(kAxes);
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    const std::vector<PaddedAxis> axes = padded_axes(shapes);
    Shape output;
    for (const PaddedAxis& axis : axes) {
      output.push_back(axis.length());
    }
    if (mode_ != Mode::kConstant && output.element_count() != 0) {
      const auto bare = std::ranges::find(axes, 0, &PaddedAxis::kept);
      if (bare != axes.end()) {
        fail(ErrorCode::kRunFailed,
             "axis {} of {} keeps no element to repeat, so only the mode 'constant' can pad it",
             bare - axes.begin(), shapes.input(0));
      }
    }
    if (reads_constant(shapes)) {
      expect_one_element(shapes.input(kConstantValue), "constant_value");
    }
    shapes.set_output(0, std::move(output));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    std::vector<PaddedAxis> axes = padded_axes(context.shapes());
    const auto is_unchanged = [&](std::size_t axis) {
      return axes[axis].kept == input.shape()[axis] && axes[axis].kept == output.shape()[axis];
    };
    while (!axes.empty() && is_unchanged(axes.size() - 1)) {
      axes.pop_back();
    }
    if (axes.empty()) {
      copy_elements(input.type(), input.data(), input.size(), output.data());
      return;
    }
    // Unchanged leading axes divide the work into independent blocks.
    std::size_t first_axis = 0;
    std::int64_t blocks = 1;
    while (is_unchanged(first_axis)) {
      blocks *= axes[first_axis++].kept;
    }
    const std::int64_t source_size = input.size() / blocks;
    const std::int64_t target_size = output.size() / blocks;
    const Strides source_strides = row_major_strides(input.shape());
    const Strides target_strides = row_major_strides(output.shape());
    const void* const constant =
        reads_constant(context.shapes()) ? context.input(kConstantValue).data() : nullptr;
    const auto pad_blocks = [&](std::int64_t begin, std::int64_t end, int) {
      dispatch_by_size(input.type(), [&]<class Element>() {
        const Padder<Element> padder{
            mode_, constant != nullptr ? *static_cast<const Element*>(constant) : Element{}, axes,
            source_strides, target_strides};
        for (std::int64_t block = begin; block < end; ++block) {
          padder.write(first_axis, static_cast<const Element*>(input.data()) + block * source_size,
                       static_cast<Element*>(output.data()) + block * target_size);
        }
      });
    };
    context.threads().for_ranges(blocks, copy_cost(input.type(), target_size), pad_blocks);
  }

 private:
  static constexpr std::size_t kPads = 1;
  static constexpr std::size_t kConstantValue = 2;
  static constexpr std::size_t kAxes = 3;

  bool reads_constant(const Shapes& shapes) const {
    return mode_ == Mode::kConstant && shapes.has_input(kConstantValue);
  }

  static std::vector<PaddedAxis> padded_axes(const Shapes& shapes) {
    const Shape& input = shapes.input(0);
    const Ints pads = integer_list(shapes.argument(kPads), "pads");
    const bool has_axes = shapes.has_input(kAxes);
    Ints named;
    if (has_axes) {
      named = integer_list(shapes.argument(kAxes), "axes");
      mark_axes(named, input.rank());
    }
    const std::size_t count = has_axes ? named.size() : input.rank();
    if (pads.size() != 2 * count) {
      fail(ErrorCode::kRunFailed, "'pads' is {}, but must have {} entries, two for each axis",
           Shape(pads), 2 * count);
    }
    std::vector<PaddedAxis> axes(input.rank());
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      axes[axis].kept = input[axis];
    }
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t axis = has_axes ? resolve_axis(named[index], input.rank()) : index;
      axes[axis] = pad_axis(axis, input[axis], pads[index], pads[count + index]);
    }
    return axes;
  }

  Mode mode_;
};

}  // namespace

void register_pad(Registry& registry) {
  registry.add<Pad>("Pad");
}

}  // namespace samebit::ops
