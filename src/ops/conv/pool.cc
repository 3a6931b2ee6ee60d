#include "ops/conv/pool.h"

#include <cmath>
#include <cstdint>
#include <span>

#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/reduce/reduce.h"

namespace samebit::ops {
namespace {

constexpr double kTapCost = 2;

template <class T>
T largest_tap(const T* plane, std::span<const Tap> taps) {
  T largest = numerics::kLowest<T>;
  for (const Tap& tap : stoppable(taps)) {
    largest = numerics::maximum(largest, plane[tap.input]);
  }
  return largest;
}

/// The place in the plane of the first tap that holds `largest`, or -1 if there are no taps.
template <class T>
std::int64_t place_of(T largest, const T* plane, std::span<const Tap> taps) {
  for (const Tap& tap : stoppable(taps)) {
    const T value = plane[tap.input];
    if (std::isnan(value) || (value == largest && std::signbit(value) == std::signbit(largest))) {
      return tap.input;
    }
  }
  return -1;
}

/// Turns a row-major place in a channel of the input into the column-major one.
std::int64_t column_major(std::int64_t place, std::span<const WindowAxis> axes) {
  std::int64_t result = 0;
  for (std::size_t index = axes.size(); index-- > 0;) {
    result = result * axes[index].input + place % axes[index].input;
    place /= axes[index].input;
  }
  return result;
}

std::vector<bool> spatial_axes(const Shape& input) {
  channels_of(input);
  std::vector<bool> axes(input.rank(), true);
  axes[0] = false;
  axes[1] = false;
  return axes;
}

/// A reduction over all spatial axes.
class GlobalReduction : public GlobalPool {
 public:
  GlobalReduction(Setup& setup, Reduction reduction) : GlobalPool(setup), reduction_(reduction) {}

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    reduce(reduction_, input, spatial_axes(input.shape()), context.output(0), context.threads());
  }

 private:
  Reduction reduction_;
};

}  // namespace

Pool::Pool(Setup& setup)
    : window_(setup, setup.flag("ceil_mode")), pads_overhang_(setup.opset() < 19) {
  setup.expect_inputs(1);
  if (window_.kernel_shape().rank() == 0) {
    fail(ErrorCode::kInvalidModel, "attribute 'kernel_shape' is required");
  }
}

std::vector<WindowAxis> Pool::window(const Shape& input) const {
  return window_.pool_axes(input, pads_overhang_);
}

void Pool::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const std::vector<WindowAxis> axes = window(input);
  for (std::size_t index = 0; index < shapes.output_count(); ++index) {
    shapes.set_output(index, window_output_shape(input[0], input[1], axes));
  }
}

MaxPool::MaxPool(Setup& setup)
    : Pool(setup), has_column_major_indices_(setup.flag("storage_order")) {
  setup.set_output(0, setup.input(0, kFloatTypes | kByteTypes));
  setup.set_output(1, ElementType::kInt64);
}

void MaxPool::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Shape& shape = input.shape();
  const std::vector<WindowAxis> axes = window(shape);
  const std::int64_t input_size = channel_size(shape);
  const std::int64_t output_size = channel_size(window_output_shape(1, 1, axes));
  std::int64_t* indices =
      context.has_output(1) ? context.output(1).elements<std::int64_t>().data() : nullptr;
  const auto index_of = [&](std::int64_t plane, std::int64_t place) {
    if (place < 0) {
      return place;
    }
    return plane * input_size + (has_column_major_indices_ ? column_major(place, axes) : place);
  };
  dispatch<float, double, std::int8_t, std::uint8_t>(input.type(), [&]<class T>() {
    const T* elements = input.elements<T>().data();
    T* values = context.has_output(0) ? context.output(0).elements<T>().data() : nullptr;
    const auto compute = [&](const Placement& placed, std::int64_t begin, std::int64_t end) {
      for (std::int64_t plane = begin; plane < end; ++plane) {
        const T* source = elements + plane * input_size;
        const std::int64_t target = plane * output_size + placed.output;
        const T largest = largest_tap(source, placed.taps);
        if (values != nullptr) {
          values[target] = largest;
        }
        if (indices != nullptr) {
          indices[target] = index_of(plane, place_of(largest, source, placed.taps));
        }
      }
    };
    for_each_window(axes, shape[0] * shape[1], kTapCost, context.threads(), compute);
  });
}

AveragePool::AveragePool(Setup& setup)
    : Pool(setup), counts_padding_(setup.flag("count_include_pad")) {
  setup.set_output(0, setup.input(0, kFloatTypes));
}

void AveragePool::run(Context& context) const {
  fold_windows(context, kTapCost, [this]<class T>(const T* plane, const Placement& placed) {
    T total = 0;
    for (const Tap& tap : stoppable(placed.taps)) {
      total += plane[tap.input];
    }
    const std::int64_t count = counts_padding_ ? placed.padded_tap_count : std::ssize(placed.taps);
    return total / static_cast<T>(count);
  });
}

GlobalPool::GlobalPool(Setup& setup) {
  setup.expect_inputs(1);
  setup.set_output(0, setup.input(0, kFloatTypes));
}

void GlobalPool::infer(Shapes& shapes) const {
  shapes.set_output(0, reduced_shape(shapes.input(0), spatial_axes(shapes.input(0)), true));
}

void register_pool(Registry& registry) {
  registry.add<AveragePool>("AveragePool");
  registry.add<GlobalReduction, Reduction::kMean>("GlobalAveragePool");
  registry.add<GlobalReduction, Reduction::kMax>("GlobalMaxPool");
  registry.add<MaxPool>("MaxPool");
}

}  // namespace samebit::ops
