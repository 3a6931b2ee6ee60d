#include "ops/movement/pad.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/elements.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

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

std::vector<PaddedAxis> padded_axes(const Shape& input, const Tensor& pads_argument,
                                    const Tensor* axes_argument) {
  const Ints pads = integer_list(pads_argument, "pads");
  const bool has_axes = axes_argument != nullptr;
  Ints named;
  if (has_axes) {
    named = integer_list(*axes_argument, "axes");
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

/// The same copy, made from the other end of `axis`.
Pad::Copy mirrored(Pad::Copy copy, std::size_t axis) {
  for (View* view : {&copy.source, &copy.target}) {
    view->offset += (copy.shape[axis] - 1) * view->strides[axis];
    view->strides[axis] = -view->strides[axis];
  }
  return copy;
}

}  // namespace

void Pad::upgrade(Upgrade& upgrade) {
  const int opset = upgrade.node().opset;
  if (opset < 11) {
    upgrade.integers_to_input(opset == 1 ? "paddings" : "pads", kPads);
    upgrade.real_to_input("value", kConstantValue);
  }
}

Pad::Pad(Setup& setup)
    : mode_(setup.choice<Mode>("mode", {"constant", "reflect", "edge", "wrap"})) {
  setup.expect_inputs(2, setup.opset() < 18 ? 3 : 4);
  const ElementType type = setup.input(kData);
  setup.shape_argument(kPads);
  setup.optional_input(kConstantValue, {type});
  setup.shape_argument(kAxes);
  setup.set_output(0, type);
}

void Pad::infer(Shapes& shapes) const {
  const std::vector<PaddedAxis> axes =
      padded_axes(shapes.input(kData), shapes.argument(kPads),
                  shapes.has_input(kAxes) ? &shapes.argument(kAxes) : nullptr);
  Shape output;
  for (const PaddedAxis& axis : axes) {
    output.push_back(axis.length());
  }
  if (mode_ != Mode::kConstant && output.element_count() != 0) {
    const auto bare = std::ranges::find(axes, 0, &PaddedAxis::kept);
    if (bare != axes.end()) {
      fail(ErrorCode::kRunFailed,
           "axis {} of {} keeps no element to repeat, so only the mode 'constant' can pad it",
           bare - axes.begin(), shapes.input(kData));
    }
  }
  if (mode_ == Mode::kConstant && shapes.has_input(kConstantValue)) {
    expect_one_element(shapes.input(kConstantValue), "constant_value");
  }
  shapes.set_output(0, std::move(output));
}

// The kept elements are copied first, and then grow by a border on each side of each axis in turn.
std::vector<Pad::Copy> Pad::copies(const Shape& input, const Tensor& pads, const Tensor* axes,
                                   const Strides& input_strides,
                                   const Strides& output_strides) const {
  const std::vector<PaddedAxis> padded = padded_axes(input, pads, axes);
  Copy done{Copy::Origin::kInput, {}, {0, input_strides}, {0, output_strides}};
  for (std::size_t axis = 0; axis < input.rank(); ++axis) {
    done.shape.push_back(padded[axis].kept);
    done.source.offset += padded[axis].first * input_strides[axis];
    done.target.offset += padded[axis].before * output_strides[axis];
  }
  std::vector<Copy> result = {done};
  for (std::size_t axis = input.rank(); axis-- > 0;) {
    add_border(done, axis, padded[axis].after, result);
    add_border(mirrored(done, axis), axis, padded[axis].before, result);
    done.shape[axis] = padded[axis].length();
    done.target.offset -= padded[axis].before * output_strides[axis];
  }
  return result;
}

/// Adds `count` slices beyond the last that `kept` writes along `axis`.
void Pad::add_border(const Copy& kept, std::size_t axis, std::int64_t count,
                     std::vector<Copy>& copies) const {
  const std::int64_t length = kept.shape[axis];
  const std::int64_t step = kept.target.strides[axis];
  for (std::int64_t end = length; end < length + count;) {
    Copy copy{Copy::Origin::kOutput, kept.shape, kept.target, kept.target};
    std::int64_t available = count;
    if (mode_ == Mode::kConstant) {
      copy.origin = Copy::Origin::kConstant;
      copy.source = {0, Shape::filled(kept.shape.rank(), 0)};
    } else if (mode_ == Mode::kEdge || length == 1) {
      copy.source.offset += (length - 1) * step;
      copy.source.strides[axis] = 0;
    } else if (mode_ == Mode::kReflect && end == length) {
      available = length - 1;
      copy.source.offset += (length - 2) * step;
      copy.source.strides[axis] = -step;
    } else {
      // What has been written is periodic, so all of its whole periods can be repeated at once.
      const std::int64_t period = mode_ == Mode::kWrap ? length : 2 * (length - 1);
      available = end - end % period;
      copy.source.offset += end % period * step;
    }
    copy.shape[axis] = std::min(available, length + count - end);
    copy.target.offset += end * step;
    end += copy.shape[axis];
    copies.push_back(step < 0 ? mirrored(std::move(copy), axis) : std::move(copy));
  }
}

void Pad::write(const std::vector<Copy>& copies, ElementType type, const void* input,
                const void* constant, void* output, ThreadTeam& threads) {
  dispatch_by_size(type, [&]<class Element>() {
    const Element zero{};
    const std::array<const void*, 3> origins = {input, constant != nullptr ? constant : &zero,
                                                output};
    for (const Copy& copy : copies) {
      if (copy.shape.element_count() > 0) {
        const void* const origin = origins[static_cast<std::size_t>(copy.origin)];
        copy_strided(type, copy.shape, advance(origin, type, copy.source.offset),
                     copy.source.strides, advance(output, type, copy.target.offset),
                     copy.target.strides, threads);
      }
    }
  });
}

void Pad::run(Context& context) const {
  const Tensor& input = context.input(kData);
  Tensor& output = context.output(0);
  const Tensor* axes = context.has_input(kAxes) ? &context.input(kAxes) : nullptr;
  write(copies(input.shape(), context.input(kPads), axes, row_major_strides(input.shape()),
               row_major_strides(output.shape())),
        input.type(), input.data(),
        context.has_input(kConstantValue) ? context.input(kConstantValue).data() : nullptr,
        output.data(), context.threads());
}

void register_pad(Registry& registry) {
  registry.add<Pad>("Pad");
}

}  // namespace samebit::ops
