#include "diff/causes/causes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/format.h"
#include "base/strides.h"
#include "base/type_set.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

using enum ElementType;
using Result = std::optional<ValueList>;

struct Description {
  std::string_view name;
  std::string_view remedy;
};

/// In the order of Cause.
constexpr auto kDescriptions = std::to_array<Description>({
    {"int8-saturation",
     "On x86 CPUs without VNNI, other runtimes add pairs of 8-bit products in 16 bits. Store the "
     "weights as uint8, as `samebit check MODEL --fix int8-saturation --output FILE` does, or "
     "quantize again with reduce_range."},
    {"floor-division",
     "ONNX's integer Div rounds toward zero, and Python's // rounds down. If the model means the "
     "latter, `samebit check MODEL --fix floor-division --output FILE` makes it so."},
    {"cast-out-of-range",
     "ONNX leaves the cast of such a number open, and CPUs differ. Clip the numbers before the "
     "Cast."},
    {"flushed-subnormals",
     "The other side treats the smallest floats as zero. Turn off its denormals-as-zero setting, "
     "or "
     "scale the numbers up."},
    {"reduced-precision",
     "The other side works in fewer bits here. Keep this node in float32 there if the error "
     "matters."},
    {"tie-order",
     "The two sides choose differently among equal elements; ONNX asks for the lowest index. "
     "Compare "
     "the values that are chosen, or break the ties in the model."},
    {"transposed-layout",
     "One side has the axes in another order. Check for channels-last against channels-first, and "
     "for column-major arrays, where the data is saved or passed in."},
    {"swapped-outputs", "The outputs are matched up wrongly. Bind them by name, not by position."},
    {"optimizer",
     "The other runtime is right here only without its graph optimisations. Lower its optimisation "
     "level, and send it the reproducer."},
    {"crash", "Try another release of the other runtime, and send it the reproducer."},
    {"refusal",
     "The other runtime cannot run this node. Rewrite the node, or try a newer release."},
    {"unexplained", "No known cause gives these numbers. Start from the reproducer."},
    {"float16-overflow",
     "Runtimes that keep every value in float16 get an infinity here. Keep this node in float32."},
    {"batch-coupling",
     "A row's result depends on the other rows of its batch, and on padding. Run rows one at a "
     "time, "
     "or quantize statically."},
    {"nan", "Look at this node's inputs, with `samebit run MODEL --tensor NAME`."},
});

bool is_tensor_of(const Value& value, TypeSet types) {
  return value.is_tensor() && types.contains(value.tensor().type());
}

Tensor integers(const Ints& list) {
  return Tensor::of<std::int64_t>({std::ssize(list)}, list);
}

Result saturate(const Site& site, const ValueList& operands, const Calculator& calculator) {
  const bool is_linear = site.is("QLinearMatMul");
  if (!is_linear && !site.is("MatMulInteger")) {
    return std::nullopt;
  }
  const Value& b = operands.at(is_linear ? 3 : 1);
  const std::optional<Saturation> found = find_saturation(operands[0].tensor(), b.tensor());
  if (!found) {
    return std::nullopt;
  }
  const Value exact =
      is_linear ? calculator.apply("MatMulInteger", {operands[0], b, operands[2], operands[5]})
                : calculator.run(site, operands)[0];
  const Value sums = calculator.apply("Add", {exact, found->error});
  if (!is_linear) {
    return ValueList{sums};
  }
  const Value scale = calculator.apply("Mul", {operands[1], operands[4]});
  const Value real = calculator.apply("Mul", {numerics::cast(sums.tensor(), kFloat32), scale});
  return ValueList{calculator.apply("QuantizeLinear", {real, operands[6], operands[7]})};
}

Result divide_rounding_down(const Site& site, const ValueList& operands,
                            const Calculator& calculator) {
  const std::optional<Tensor> excess = find_negative_fractions(site, operands, calculator);
  return excess ? Result({calculator.apply("Sub", {calculator.run(site, operands)[0], *excess})})
                : std::nullopt;
}

/// `convert` gives an integer, of which the target keeps the low bytes.
Result cast_with(std::int64_t (*convert)(double), const Site& site, const ValueList& operands,
                 const Calculator& calculator) {
  const std::vector<std::int64_t> places = find_out_of_range(site, operands);
  if (places.empty()) {
    return std::nullopt;
  }
  Tensor result = calculator.run(site, operands)[0].tensor();
  for (const std::int64_t place : places) {
    const std::int64_t bits = convert(formats::number_at(operands[0].tensor(), place));
    std::memcpy(advance(result.data(), result.type(), place), &bits, size_of(result.type()));
  }
  return ValueList{result};
}

template <class Integer>
std::int64_t as_x86_does(double number) {
  constexpr auto kLowest = std::numeric_limits<Integer>::min();
  return std::abs(number) < -static_cast<double>(kLowest) ? static_cast<Integer>(number) : kLowest;
}

std::int64_t as_arm_does(double number) {
  return std::isnan(number) ? 0
                            : static_cast<std::int64_t>(std::clamp(number, -0x1p31, 0x1p31 - 1));
}

/// Runs the node with `change` applied to its float32 inputs, its outputs or both.
template <class Change>
Result run_changed(const Change& change, bool inputs, bool outputs, const Site& site,
                   ValueList operands, const Calculator& calculator) {
  bool has_floats = false;
  const auto change_all = [&](ValueList& values, bool is_wanted) {
    for (Value& value : values) {
      if (is_wanted && is_tensor_of(value, {kFloat32})) {
        value = change(value.tensor());
        has_floats = true;
      }
    }
  };
  change_all(operands, inputs);
  ValueList results = calculator.run(site, operands);
  change_all(results, outputs);
  return has_floats ? Result(results) : std::nullopt;
}

Tensor flushed(const Tensor& tensor) {
  Tensor result = tensor.clone();
  for (float& number : result.elements<float>()) {
    number = std::fpclassify(number) == FP_SUBNORMAL ? std::copysign(0.0F, number) : number;
  }
  return result;
}

Result break_ties_backwards(const Site& site, const ValueList& operands,
                            const Calculator& calculator) {
  const Attributes& attributes = site.node->attributes;
  const bool is_top = site.is("TopK");
  if (!is_top && !site.is_any({"ArgMax", "ArgMin"})) {
    return std::nullopt;
  }
  const Shape& shape = operands[0].tensor().shape();
  const std::int64_t given = attributes.find<std::int64_t>("axis").value_or(is_top ? -1 : 0);
  const std::int64_t axis = given < 0 ? given + static_cast<std::int64_t>(shape.rank()) : given;
  ValueList reversed = operands;
  reversed[0] =
      calculator.apply("Slice", {operands[0], integers({-1}), integers({-shape[axis] - 1}),
                                 integers({axis}), integers({-1})});
  ValueList results = calculator.run(site, reversed);
  if (Value& indices = results.back();
      is_tensor_of(indices, {kInt64}) && results.size() == (is_top ? 2U : 1U)) {
    indices = calculator.apply("Sub", {Tensor::of<std::int64_t>({}, {shape[axis] - 1}), indices});
  }
  return results;
}

constexpr auto kLayoutNames = std::to_array<const char*>(
    {"with its last two axes swapped", "in column-major order", "channels-last", "channels-first"});

/// The tensor in one of kLayoutNames. Absent at a rank where that would repeat an earlier layout.
std::optional<Tensor> in_layout(std::size_t layout, const Tensor& tensor,
                                const Calculator& calculator) {
  constexpr std::array<std::size_t, 4> kLeastRanks = {2, 3, 4, 4};
  if (tensor.rank() < kLeastRanks.at(layout)) {
    return std::nullopt;
  }
  Ints order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  if (layout < 2) {
    std::reverse(layout == 0 ? order.end() - 2 : order.begin(), order.end());
  } else {
    std::rotate(order.begin() + 1, layout == 2 ? order.begin() + 2 : order.end() - 1, order.end());
  }
  return calculator.apply("Transpose", {tensor}, {{"perm", order}}).tensor();
}

/// Runs the node with its first input or output in another layout, but under its usual shape.
Result misread_layout(std::size_t layout, bool is_input, const Site& site, ValueList operands,
                      const Calculator& calculator) {
  ValueList results = is_input ? ValueList() : calculator.run(site, operands);
  ValueList& changed = is_input ? operands : results;
  const std::optional<Tensor> moved = !changed.empty() && changed[0].is_tensor()
                                          ? in_layout(layout, changed[0].tensor(), calculator)
                                          : std::nullopt;
  if (!moved) {
    return std::nullopt;
  }
  changed[0] = moved->reshaped(changed[0].tensor().shape());
  return is_input ? calculator.run(site, operands) : results;
}

}  // namespace

std::string_view name_of(Cause cause) {
  return kDescriptions.at(static_cast<std::size_t>(cause)).name;
}

std::string_view remedy_for(Cause cause) {
  return kDescriptions.at(static_cast<std::size_t>(cause)).remedy;
}

std::optional<Saturation> find_saturation(const Tensor& a, const Tensor& b) {
  if (a.type() != kUInt8 || b.type() != kInt8 || b.rank() != 2 || a.rank() == 0 ||
      a.shape().back() != b.shape()[0] || b.size() == 0) {
    return std::nullopt;
  }
  const std::int64_t depth = b.shape()[0];
  const std::int64_t columns = b.shape()[1];
  Shape shape = a.shape();
  shape.back() = columns;
  Saturation found = {.error = Tensor(kInt32, shape)};
  found.pairs = found.error.size() * (depth / 2);
  const std::span errors = found.error.elements<std::int32_t>();
  std::ranges::fill(errors, 0);
  const std::span left = a.elements<std::uint8_t>();
  const std::span right = b.elements<std::int8_t>();
  for (std::int64_t term = 0; term + 1 < depth; term += 2) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const int first = right[term * columns + column];
      const int second = right[(term + 1) * columns + column];
      for (std::int64_t row = 0; std::abs(first + second) > 128 && row < a.size() / depth; ++row) {
        const int sum = left[row * depth + term] * first + left[row * depth + term + 1] * second;
        const int lost = std::clamp(sum, -32768, 32767) - sum;
        errors[row * columns + column] += lost;
        found.saturated += lost == 0 ? 0 : 1;
      }
    }
  }
  return found;
}

std::optional<Tensor> find_negative_fractions(const Site& site, const ValueList& operands,
                                              const Calculator& calculator) {
  if (!site.is("Div") || site.node->opset < 7 || !is_tensor_of(operands[0], kSignedTypes)) {
    return std::nullopt;
  }
  // The two kinds of remainder differ exactly there.
  const Value same = calculator.apply("Equal", {calculator.apply("Mod", operands),
                                                calculator.apply("Mod", operands, {{"fmod", 1}})});
  return numerics::cast(calculator.apply("Not", {same}).tensor(), operands[0].tensor().type());
}

std::vector<std::int64_t> find_out_of_range(const Site& site, const ValueList& operands) {
  if (!site.is_any({"Cast", "CastLike"}) || site.node->opset < 6 || !operands[0].is_tensor() ||
      !formats::is_float(operands[0].tensor().type())) {
    return {};
  }
  const ElementType target =
      site.is("Cast")
          ? static_cast<ElementType>(site.node->attributes.find<std::int64_t>("to").value())
          : operands[1].tensor().type();
  if (!kIntegerTypes.contains(target)) {
    return {};
  }
  const bool is_signed = kSignedTypes.contains(target);
  const double end =
      std::ldexp(1, static_cast<int>(formats::bit_width(target)) - (is_signed ? 1 : 0));
  std::vector<std::int64_t> places;
  for (std::int64_t place = 0; place < operands[0].tensor().size(); ++place) {
    const double whole = std::trunc(formats::number_at(operands[0].tensor(), place));
    if (std::isnan(whole) || whole >= end || whole < (is_signed ? -end : 0)) {
      places.push_back(place);
    }
  }
  return places;
}

std::vector<Layout> other_layouts(const Tensor& tensor, const Calculator& calculator) {
  std::vector<Layout> layouts;
  for (std::size_t layout = 0; layout < kLayoutNames.size(); ++layout) {
    if (const std::optional<Tensor> moved = in_layout(layout, tensor, calculator)) {
      layouts.push_back({kLayoutNames.at(layout), *moved});
    }
  }
  return layouts;
}

std::vector<Replay> known_replays(const Calculator& calculator) {
  std::vector<Replay> replays;
  const auto add = [&](Cause cause, std::string how, auto function, auto... settings) {
    replays.push_back(
        {cause, std::move(how), [=, &calculator](const Site& site, const ValueList& operands) {
           return function(settings..., site, operands, calculator);
         }});
  };
  add(Cause::kInt8Saturation, "saturates each sum of two products at 16 bits", saturate);
  add(Cause::kFloorDivision, "rounds its quotients down", divide_rounding_down);
  add(Cause::kCastOutOfRange, "casts through x86's 32-bit conversion", cast_with,
      as_x86_does<std::int32_t>);
  add(Cause::kCastOutOfRange, "casts through x86's 64-bit conversion", cast_with,
      as_x86_does<std::int64_t>);
  add(Cause::kCastOutOfRange, "saturates at 32 bits and then wraps", cast_with, as_arm_does);
  add(Cause::kTieOrder, "breaks ties the other way", break_ties_backwards);
  const auto changed = [](const auto&... arguments) { return run_changed(arguments...); };
  for (const auto& [inputs, outputs, what] :
       {std::tuple(true, true, "inputs and outputs"), std::tuple(false, true, "outputs"),
        std::tuple(true, false, "inputs")}) {
    add(Cause::kFlushedSubnormals, message("flushes its subnormal {} to zero", what), changed,
        flushed, inputs, outputs);
    for (const ElementType half : {kFloat16, kBFloat16}) {
      const auto rounded = [half](const Tensor& x) {
        return numerics::cast(numerics::cast(x, half), kFloat32);
      };
      add(Cause::kReducedPrecision, message("rounds its {} to {}", what, half), changed, rounded,
          inputs, outputs);
    }
  }
  for (const bool is_input : {true, false}) {
    for (std::size_t layout = 0; layout < kLayoutNames.size(); ++layout) {
      add(Cause::kTransposedLayout,
          message("{} {}", is_input ? "gets its first input" : "stores its output",
                  kLayoutNames.at(layout)),
          misread_layout, layout, is_input);
    }
  }
  return replays;
}

}  // namespace samebit::diagnose
