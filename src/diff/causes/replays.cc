#include "diff/causes/replays.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/format.h"
#include "base/memory.h"
#include "base/strides.h"
#include "base/type_set.h"
#include "diff/causes/saturation.h"
#include "diff/gap.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

using enum ElementType;
using Result = std::optional<ValueList>;

bool is_tensor_of(const Value& value, TypeSet types) {
  return value.is_tensor() && types.contains(value.tensor().type());
}

Tensor integers(const Ints& list) {
  return Tensor::of<std::int64_t>({std::ssize(list)}, list);
}

Result saturate(const Saturating& way, const Site& site, const ValueList& operands,
                const Calculator& calculator) {
  return run_saturating(site, operands, way, calculator).results;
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
  bool has_changed = false;
  const auto change_all = [&](ValueList& values, bool is_wanted) {
    for (Value& value : values) {
      if (is_wanted && is_tensor_of(value, {kFloat32})) {
        const Value before = std::exchange(value, change(value.tensor()));
        has_changed = has_changed || !have_same_bits(before, value);
      }
    }
  };
  change_all(operands, inputs);
  ValueList results = calculator.run(site, operands);
  change_all(results, outputs);
  return has_changed ? Result(results) : std::nullopt;
}

Tensor flushed(const Tensor& tensor) {
  const auto is_subnormal = [](float x) { return x != 0 && std::abs(x) < 0x1p-126F; };
  if (std::ranges::none_of(tensor.elements<float>(), is_subnormal)) {
    return tensor;
  }
  Tensor result = tensor.clone();
  for (float& number : result.elements<float>()) {
    number = is_subnormal(number) ? std::copysign(0.0F, number) : number;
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

Tensor rounded_to(ElementType half, const Tensor& floats, const Calculator& calculator) {
  // Loading a model pays only for a large tensor, whose cast then has a kernel and threads.
  constexpr std::int64_t kLargeTensor = 20'000;
  const auto cast = [&](const Tensor& x, ElementType to) {
    return x.size() < kLargeTensor
               ? numerics::cast(aligned(x), to)
               : calculator.apply("Cast", {x}, {{"to", static_cast<std::int64_t>(to)}}).tensor();
  };
  return cast(cast(floats, half), floats.type());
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
  // This comes first, since saturation's replay wraps too.
  add(Cause::kBiasOverflow, "adds its bias in 32 bits, and wraps", saturate,
      Saturating{.only_wraps = true});
  const std::string saturates = "saturates each sum of two products at 16 bits";
  add(Cause::kInt8Saturation, saturates, saturate, Saturating());
  add(Cause::kInt8Saturation, saturates + ", taking one channel's taps after another", saturate,
      Saturating{.pairs_taps = true});
  add(Cause::kFloorDivision, "rounds its quotients down", divide_rounding_down);
  add(Cause::kCastOutOfRange, "casts through x86's 32-bit conversion", cast_with,
      as_x86_does<std::int32_t>);
  add(Cause::kCastOutOfRange, "casts through x86's 64-bit conversion", cast_with,
      as_x86_does<std::int64_t>);
  add(Cause::kCastOutOfRange, "saturates at 32 bits and then wraps", cast_with, as_arm_does);
  add(Cause::kTieOrder, "breaks ties the other way", break_ties_backwards);
  const auto changed = [](const auto&... arguments) { return run_changed(arguments...); };
  const auto add_change = [&](Cause cause, std::string_view verb, ElementType to, auto change) {
    for (const auto& [inputs, outputs, what] :
         {std::tuple(true, true, "inputs and outputs"), std::tuple(false, true, "outputs"),
          std::tuple(true, false, "inputs")}) {
      add(cause, message("{} {} to {}", verb, what, to == kUndefined ? "zero" : name_of(to)),
          changed, change, inputs, outputs);
      replays.back().is_partial = !inputs || !outputs;
      replays.back().precision = inputs && outputs ? to : kUndefined;
    }
  };
  add_change(Cause::kFlushedSubnormals, "flushes its subnormal", kUndefined, flushed);
  for (const ElementType half : {kFloat16, kBFloat16}) {
    add_change(Cause::kReducedPrecision, "rounds its", half,
               [half, &calculator](const Tensor& x) { return rounded_to(half, x, calculator); });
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
