#include "ops/elementwise/elementwise.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>

#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/broadcast.h"

namespace samebit::ops {
namespace {

/// Makes a dense run of copies of one element, so that the typed loops need not broadcast.
class Repeater {
 public:
  static constexpr std::size_t kMostBytes = 4096;

  const void* repeat(const void* element, std::size_t size, std::int64_t count) {
    if (count == 1) {
      return element;
    }
    if (element != element_) {
      element_ = element;
      filled_ = 0;
    }
    const std::size_t wanted = round_up(size * static_cast<std::size_t>(count), sizeof(Line));
    if (filled_ < wanted) {
      const Line line = line_of(element, size);
      for (; filled_ < std::min(wanted, kBytesStored); filled_ += sizeof(Line)) {
        copies_[filled_ / sizeof(Line)] = line;
      }
    }
    while (filled_ < wanted) {
      const std::size_t more = std::min(filled_, wanted - filled_);
      std::memcpy(&copies_[filled_ / sizeof(Line)], copies_.data(), more);
      filled_ += more;
    }
    return copies_.data();
  }

 private:
  using Line = std::array<std::uint64_t, 8>;

  /// Later bytes are copied from these, since memcpy uses the widest vectors that the CPU has.
  static constexpr std::size_t kBytesStored = 512;

  /// `size` is a power of two, up to 16.
  static Line line_of(const void* element, std::size_t size) {
    const auto word = [&]<class T>(T piece, std::size_t offset = 0) {
      std::memcpy(&piece, static_cast<const std::byte*>(element) + offset, sizeof(T));
      return piece * (std::numeric_limits<std::uint64_t>::max() / std::numeric_limits<T>::max());
    };
    const std::uint64_t even = size == 1   ? word(std::uint8_t{})
                               : size == 2 ? word(std::uint16_t{})
                               : size == 4 ? word(std::uint32_t{})
                                           : word(std::uint64_t{});
    const std::uint64_t odd = size == 16 ? word(std::uint64_t{}, 8) : even;
    return {even, odd, even, odd, even, odd, even, odd};
  }

  const void* element_ = nullptr;
  std::size_t filled_ = 0;
  alignas(sizeof(Line)) std::array<Line, kMostBytes / sizeof(Line)> copies_;
};

/// A walk over the output in row-major order. Along the last of its merged axes, every input either
/// moves by one element or stands still.
class Walk {
 public:
  Walk(std::span<const Tensor* const> inputs, Tensor& output)
      : inputs_(inputs), output_(output), shape_(output.shape()), longest_span_(output.size()) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      strides_[index] = broadcast_strides(inputs[index]->shape(), shape_);
      element_sizes_[index] = size_of(inputs[index]->type());
    }
    merge_axes(shape_, std::span(strides_).first(inputs.size()));
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (strides_[index].back() == 0) {
        // A string cannot be repeated by copying its bytes.
        const bool is_string = inputs[index]->type() == ElementType::kString;
        const auto most = static_cast<std::int64_t>(Repeater::kMostBytes / element_sizes_[index]);
        longest_span_ = std::min(longest_span_, is_string ? 1 : most);
      }
    }
  }

  void visit(std::int64_t begin, std::int64_t end,
             FunctionRef<void(const ElementSpan&)> loop) const {
    Cursor cursor = cursor_at(begin);
    std::array<Repeater, ElementSpan::kMostInputs> repeaters;
    ElementSpan span{};
    for (std::int64_t next = begin; next < end; next += span.count) {
      span.count = std::min({end - next, shape_.back() - cursor.position.back(), longest_span_});
      span.output = advance(output_.data(), output_.type(), next);
      for (std::size_t index = 0; index < inputs_.size(); ++index) {
        const std::size_t size = element_sizes_[index];
        const void* first =
            static_cast<const std::byte*>(inputs_[index]->data()) + cursor.offsets[index] * size;
        span.inputs[index] =
            strides_[index].back() == 0 ? repeaters[index].repeat(first, size, span.count) : first;
      }
      loop(span);
      move(cursor, span.count);
    }
  }

 private:
  struct Cursor {
    Shape position;
    std::array<std::int64_t, ElementSpan::kMostInputs> offsets{};
  };

  Cursor cursor_at(std::int64_t place) const {
    Cursor cursor{Shape::filled(shape_.rank(), 0)};
    for (std::size_t axis = shape_.rank(); axis-- > 0; place /= shape_[axis]) {
      shift(cursor, axis, place % shape_[axis]);
    }
    return cursor;
  }

  void shift(Cursor& cursor, std::size_t axis, std::int64_t distance) const {
    cursor.position[axis] += distance;
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      cursor.offsets[index] += distance * strides_[index][axis];
    }
  }

  /// `count` must not lead beyond the end of the last axis.
  void move(Cursor& cursor, std::int64_t count) const {
    std::size_t axis = shape_.rank() - 1;
    shift(cursor, axis, count);
    for (; axis > 0 && cursor.position[axis] == shape_[axis]; --axis) {
      shift(cursor, axis, -shape_[axis]);
      shift(cursor, axis - 1, 1);
    }
  }

  std::span<const Tensor* const> inputs_;
  Tensor& output_;
  Shape shape_;
  std::int64_t longest_span_;
  std::array<Strides, ElementSpan::kMostInputs> strides_;
  std::array<std::size_t, ElementSpan::kMostInputs> element_sizes_{};
};

}  // namespace

void for_each_span(std::initializer_list<const Tensor*> inputs, Tensor& output, ThreadTeam& threads,
                   double cost, FunctionRef<void(const ElementSpan&)> loop) {
  const std::int64_t size = output.size();
  if (size == 0) {
    return;
  }
  if (std::ranges::all_of(inputs, [&](const Tensor* input) { return input->size() == size; })) {
    threads.for_ranges(size, cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      ElementSpan span{end - begin, {}, advance(output.data(), output.type(), begin)};
      std::ranges::transform(inputs, span.inputs.begin(), [&](const Tensor* input) {
        return advance(input->data(), input->type(), begin);
      });
      loop(span);
    });
    return;
  }
  const Walk walk(inputs, output);
  threads.for_ranges(size, cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    walk.visit(begin, end, loop);
  });
}

Broadcasting::Broadcasting(Setup& setup) {
  setup.expect_inputs(2);
  if (setup.opset() < 7) {
    const std::optional<std::int64_t> axis = setup.find<std::int64_t>("axis");
    if (setup.flag("broadcast")) {
      axis_ = axis;
    }
  }
}

Shape Broadcasting::second_shape(const Shapes& shapes) const {
  const Shape& first = shapes.input(0);
  Shape second = shapes.input(1);
  if (!axis_ || second.element_count() == 1) {
    return second;
  }
  const std::size_t end = resolve_axis(*axis_, first.rank()) + second.rank();
  if (end > first.rank()) {
    fail(ErrorCode::kRunFailed, "{} does not fit into {} from axis {} on", second, first, *axis_);
  }
  second.append(Shape::filled(first.rank() - end, 1));
  return second;
}

Tensor Broadcasting::second_input(const Context& context) const {
  return axis_ ? context.input(1).reshaped(second_shape(context.shapes())) : context.input(1);
}

void Broadcasting::infer(Shapes& shapes) const {
  shapes.set_output(0, broadcast(shapes.input(0), second_shape(shapes)));
}

Shape broadcast_inputs(const Shapes& shapes) {
  Shape shape = shapes.input(0);
  for (std::size_t index = 1; index < shapes.input_count(); ++index) {
    if (shapes.has_input(index)) {
      shape = broadcast(shape, shapes.input(index));
    }
  }
  return shape;
}

}  // namespace samebit::ops
