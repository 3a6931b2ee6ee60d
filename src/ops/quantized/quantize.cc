#include "ops/quantized/quantize.h"

#include <optional>

#include "base/function_ref.h"
#include "base/stoppable.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/elementwise/cast.h"

namespace samebit::ops {
namespace {

using enum ElementType;
using numerics::cast;
using numerics::cast_into;

constexpr TypeSet kQuantizedTypes =
    kByteTypes | kFloat8Types | TypeSet{kInt16, kUInt16, kInt4, kUInt4, kInt2, kUInt2, kFloat4E2M1};

struct Range {
  int lowest;
  int highest;
};

/// Absent for the float types.
std::optional<Range> range_of(ElementType type) {
  switch (type) {
    case kInt16:
      return Range{-32768, 32767};
    case kUInt16:
      return Range{0, 65535};
    case kInt8:
      return Range{-128, 127};
    case kUInt8:
      return Range{0, 255};
    case kInt4:
      return Range{-8, 7};
    case kUInt4:
      return Range{0, 15};
    case kInt2:
      return Range{-2, 1};
    case kUInt2:
      return Range{0, 3};
    default:
      return std::nullopt;
  }
}

bool is_single(const Shape& shape) {
  return shape.rank() <= 1 && shape.element_count() == 1;
}

/// Adjacent elements, whose parameters are either adjacent too or all the same.
struct ElementRun {
  std::int64_t first;
  std::int64_t length;
  std::int64_t parameter;
  bool shares_parameter;
};

void for_each_run(const ScaledOperator::Granularity& grain,
                  FunctionRef<void(const ElementRun&)> visit) {
  const std::int64_t slab = grain.length * grain.inner;
  const bool varies_along_axis = grain.inner == 1 && grain.block_size == 1;
  const bool shares = !varies_along_axis && (grain.inner == 1 || grain.inner_stride == 0);
  for (const std::int64_t outer : stoppable(grain.outer, slab)) {
    const std::int64_t parameters = outer * grain.outer_stride;
    if (varies_along_axis) {
      visit({outer * slab, slab, parameters, false});
      continue;
    }
    const std::int64_t places = shares ? std::min(grain.block_size, grain.length) : 1;
    StopMeter meter;
    for (std::int64_t place = 0; place < grain.length; place += places) {
      const std::int64_t length = std::min(places, grain.length - place) * grain.inner;
      visit({outer * slab + place * grain.inner, length,
             parameters + place / grain.block_size * grain.block_stride, shares});
      meter.add(length);
    }
  }
}

/// Calls `visit(element, parameter)` with the index of every element and of its parameters.
template <class Visit>
void for_each_element(const ScaledOperator::Granularity& grain, const Visit& visit) {
  for_each_run(grain, [&](const ElementRun run) {
    for_pieces(run.length, [&](std::int64_t begin, std::int64_t end) {
      if (run.shares_parameter) {
        for (std::int64_t index = begin; index < end; ++index) {
          visit(run.first + index, run.parameter);
        }
      } else {
        for (std::int64_t index = begin; index < end; ++index) {
          visit(run.first + index, run.parameter + index);
        }
      }
    });
  });
}

template <class T>
Tensor zero_points_as(const Context& context) {
  if (context.has_input(2)) {
    return cast(context.input(2), kElementTypeOf<T>);
  }
  Tensor zeros(kElementTypeOf<T>, context.input(1).shape());
  std::ranges::fill(zeros.elements<T>(), 0);
  return zeros;
}

}  // namespace

ScaledOperator::ScaledOperator(Setup& setup)
    : axis_(setup.integer("axis", 1)),
      block_size_(setup.integer_within("block_size", {.least = 0}, 0)) {
  setup.expect_inputs(2, 3);
}

ScaledOperator::Granularity ScaledOperator::granularity(const Shape& input,
                                                        const Shape& scale) const {
  if (is_single(scale)) {
    return {1, 1, input.element_count()};
  }
  const std::size_t axis = resolve_axis(axis_, input.rank());
  const auto [outer, length, inner] = split_at(input, axis, axis + 1);
  if (block_size_ == 0) {
    if (scale != Shape{length}) {
      fail(ErrorCode::kRunFailed,
           "the scale has shape {}, but must be a scalar, or [{}] to match axis {} of {}", scale,
           length, axis, input);
    }
    return {outer, length, inner, 1, 0, 1, 0};
  }
  Shape blocks = input;
  blocks[axis] = block_count(length, block_size_);
  if (scale != blocks) {
    fail(ErrorCode::kRunFailed,
         "the scale has shape {}, but blocks of {} along axis {} of {} need {}", scale, block_size_,
         axis, input, blocks);
  }
  return {outer, length, inner, block_size_, blocks[axis] * inner, inner, 1};
}

void ScaledOperator::infer(Shapes& shapes) const {
  const Shape& scale = shapes.input(1);
  granularity(shapes.input(0), scale);
  if (shapes.has_input(2)) {
    const Shape& zero_point = shapes.input(2);
    if (zero_point != scale && !(is_single(zero_point) && is_single(scale))) {
      fail(ErrorCode::kRunFailed, "the zero point has shape {}, but the scale has shape {}",
           zero_point, scale);
    }
  }
  shapes.set_output(0, shapes.input(0));
}

QuantizeLinear::QuantizeLinear(Setup& setup)
    : ScaledOperator(setup), options_(saturation_options(setup)) {
  const ElementType input = setup.input(0, kNarrowFloatTypes | TypeSet{kInt32});
  const ElementType scale = setup.input(1, kNarrowFloatTypes | TypeSet{kInt32, kFloat8E8M0});
  precision_ = setup.element_type("precision", kFloatTypes)
                   .value_or(input == kInt32 || scale == kInt32 ? kFloat64 : kFloat32);
  std::optional<ElementType> output = setup.element_type("output_dtype", kQuantizedTypes);
  if (setup.has_input(2)) {
    output = setup.input(2, output ? TypeSet{*output} : kQuantizedTypes);
  }
  setup.set_output(0, output.value_or(kUInt8));
}

void QuantizeLinear::run(Context& context) const {
  const Granularity grain = granularity(context.input(0).shape(), context.input(1).shape());
  Tensor& output = context.output(0);
  const ElementType working = precision_ == kFloat64 ? kFloat64 : kFloat32;
  const auto rounded = [&](const Tensor& tensor) {
    return cast(cast(tensor, precision_), working);
  };
  const Tensor input = rounded(context.input(0));
  const Tensor scales = rounded(context.input(1));
  dispatch_float(working, [&]<class T>() {
    Tensor result(working, input.shape());
    for_each_element(grain, [x = input.elements<T>(), scale = scales.elements<T>(),
                             y = result.elements<T>()](std::int64_t index, std::int64_t parameter) {
      y[index] = x[index] / scale[parameter];
    });
    result = rounded(result);
    const Tensor zero_points = zero_points_as<T>(context);
    for_each_element(grain, [range = range_of(output.type()), zero = zero_points.elements<T>(),
                             y = result.elements<T>()](std::int64_t index, std::int64_t parameter) {
      y[index] = range ? quantize_quotient(y[index], zero[parameter], static_cast<T>(range->lowest),
                                           static_cast<T>(range->highest))
                       : y[index] + zero[parameter];
    });
    cast_into(result, output, options_);
  });
}

DequantizeLinear::DequantizeLinear(Setup& setup) : ScaledOperator(setup) {
  setup.optional_input(2, {setup.input(0, kQuantizedTypes | TypeSet{kInt32})});
  const ElementType scale = setup.input(1, kNarrowFloatTypes | TypeSet{kFloat8E8M0});
  const std::optional<ElementType> output = setup.element_type("output_dtype", kNarrowFloatTypes);
  if (!output && scale == kFloat8E8M0) {
    fail(ErrorCode::kInvalidModel, "a {} scale needs the attribute 'output_dtype'", scale);
  }
  setup.set_output(0, output.value_or(scale));
}

void DequantizeLinear::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Granularity grain = granularity(input.shape(), context.input(1).shape());
  const Tensor scales = cast(context.input(1), kFloat32);
  Tensor& output = context.output(0);
  Tensor result = output.type() == kFloat32 ? output : Tensor(kFloat32, input.shape());
  // Only int32 needs float64 for an exact difference. Other types are widened in place.
  Tensor widened = input.type() == kInt32 ? Tensor(kFloat64, input.shape()) : result;
  cast_into(input, widened);
  dispatch_float(widened.type(), [&]<class T>() {
    const Tensor zero_points = zero_points_as<T>(context);
    for_each_element(grain, [x = widened.elements<T>(), zero = zero_points.elements<T>(),
                             scale = scales.elements<float>(), y = result.elements<float>()](
                                std::int64_t index, std::int64_t parameter) {
      y[index] = static_cast<float>(x[index] - zero[parameter]) * scale[parameter];
    });
  });
  if (output.type() != kFloat32) {
    cast_into(result, output);
  }
}

DynamicQuantizeLinear::DynamicQuantizeLinear(Setup& setup) {
  setup.expect_inputs(1);
  setup.input(0, {kFloat32});
  setup.set_output(0, kUInt8);
  setup.set_output(1, kFloat32);
  setup.set_output(2, kUInt8);
}

void DynamicQuantizeLinear::infer(Shapes& shapes) const {
  shapes.set_output(0, shapes.input(0));
  shapes.set_output(1, {});
  shapes.set_output(2, {});
}

QuantizationParameters quantize_dynamically(std::span<const float> input,
                                            std::span<std::uint8_t> output) {
  float minimum = 0;
  float maximum = 0;
  for (const float x : stoppable(input)) {
    // NaN fails both comparisons.
    minimum = x < minimum ? x : minimum;
    maximum = x > maximum ? x : maximum;
  }
  const QuantizationParameters parameters = dynamic_parameters(minimum, maximum);
  for (const std::size_t index : stoppable(output.size())) {
    output[index] = static_cast<std::uint8_t>(
        quantize_quotient<float>(input[index] / parameters.scale, parameters.zero_point, 0, 255));
  }
  return parameters;
}

void DynamicQuantizeLinear::run(Context& context) const {
  const QuantizationParameters parameters =
      quantize_dynamically(context.input(0).elements<float>(),
                           context.has_output(0) ? context.output(0).elements<std::uint8_t>()
                                                 : std::span<std::uint8_t>());
  if (context.has_output(1)) {
    context.output(1).elements<float>()[0] = parameters.scale;
  }
  if (context.has_output(2)) {
    context.output(2).elements<std::uint8_t>()[0] = parameters.zero_point;
  }
}

void register_quantize(Registry& registry) {
  registry.add<QuantizeLinear>("QuantizeLinear");
  registry.add<DequantizeLinear>("DequantizeLinear");
  registry.add<DynamicQuantizeLinear>("DynamicQuantizeLinear");
  registry.add<QuantizeLinear>("com.microsoft.QuantizeLinear");
  registry.add<DequantizeLinear>("com.microsoft.DequantizeLinear");
}

}  // namespace samebit::ops
