#include "ops/image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/elements.h"
#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "numerics/cast.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/elementwise/elementwise.h"
#include "ops/image/interpolation.h"

namespace samebit::ops {
namespace {

/// Adjacent lines along the axis, of which the outputs from `begin` up to `end` are wanted. Each
/// element of a line is a run of `inner` elements.
struct ResizedLines {
  const ResizeTable& table;
  std::int64_t count;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t inner;
  std::int64_t begin;
  std::int64_t end;
};

/// Along the last axis, so many lines share the work on each tap.
constexpr std::int64_t kLinesAtOnce = 4;

bool repeats_each_twice(const ResizeTable& table, const ResizeAxis& axis) {
  std::int64_t output = 0;
  return axis.output == 2 * axis.input &&
         std::ranges::all_of(table.taps,
                             [&](const Contribution& tap) { return tap.place == output++ / 2; });
}

/// For elements of four bytes. As integers, the compiler moves them a vector at a time.
void repeat_twice(const void* __restrict elements, std::int64_t count, void* __restrict pairs) {
  const auto* source = static_cast<const std::byte*>(elements);
  auto* target = static_cast<std::byte*>(pairs);
#pragma GCC unroll 4
  for (std::int64_t index = 0; index < count; ++index) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, source + index * sizeof(bits), sizeof(bits));
    std::memcpy(target + 2 * index * sizeof(bits), &bits, sizeof(bits));
    std::memcpy(target + (2 * index + 1) * sizeof(bits), &bits, sizeof(bits));
  }
}

template <class Element>
void pick(const ResizedLines& lines, const Element* source, Element* target) {
  const auto [table, count, inputs, outputs, inner, begin, end] = lines;
  const Contribution* taps = table.taps.data();
  for (std::int64_t line = 0; line < count; ++line) {
    const Element* from = source + line * inputs * inner;
    Element* to = target + line * outputs * inner;
    if (inner == 1) {
      for (std::int64_t output = begin; output < end; ++output) {
        to[output] = from[taps[output].place];
      }
      continue;
    }
    for (std::int64_t output = begin; output < end; ++output) {
      stoppable_copy(from + taps[output].place * inner, inner, to + output * inner);
    }
  }
}

/// For the linear and cubic modes along the last axis. Each weight is rounded to T.
template <std::int64_t kLines, class Source, class T>
void blend_elements(const ResizedLines& lines, const Source* source, T* target) {
  const auto [table, count, inputs, outputs, inner, begin, end] = lines;
  const Contribution* tap = table.taps.data() + table.starts[begin];
  for (std::int64_t output = begin; output < end; ++output) {
    const Contribution* last = table.taps.data() + table.starts[output + 1];
    std::array<T, kLines> totals;
    totals.fill(-0.0F);  // Adding to this changes no number.
    for (; tap != last; ++tap) {
#pragma GCC unroll 4
      for (std::int64_t line = 0; line < kLines; ++line) {
        totals[line] +=
            static_cast<T>(tap->weight) * static_cast<T>(source[line * inputs + tap->place]);
      }
    }
#pragma GCC unroll 4
    for (std::int64_t line = 0; line < kLines; ++line) {
      target[line * outputs + output] = totals[line];
    }
  }
}

/// As blend_elements(), for one line of runs.
template <class Source, class T>
void blend_runs(const ResizedLines& lines, const Source* source, T* target) {
  const ResizeTable& table = lines.table;
  const std::int64_t inner = lines.inner;
  for (std::int64_t output = lines.begin; output < lines.end; ++output) {
    const Contribution* tap = table.taps.data() + table.starts[output];
    const Contribution* last = table.taps.data() + table.starts[output + 1];
    const auto term = [&](const Contribution& which) {
      return [weight = static_cast<T>(which.weight), run = source + which.place * inner](
                 std::int64_t index) { return weight * static_cast<T>(run[index]); };
    };
    T* __restrict totals = target + output * inner;
    const auto first = term(*tap++);
    if (tap == last) {
      for (std::int64_t index = 0; index < inner; ++index) {
        totals[index] = first(index);
      }
      continue;
    }
    const auto second = term(*tap++);
    for (std::int64_t index = 0; index < inner; ++index) {
      totals[index] = first(index) + second(index);
    }
    for (; tap != last; ++tap) {
      const auto next = term(*tap);
      for (std::int64_t index = 0; index < inner; ++index) {
        totals[index] += next(index);
      }
    }
  }
}

template <class Source, class T>
void blend(const ResizedLines& lines, const Source* source, T* target) {
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const Source* from = source + line * lines.inputs * lines.inner;
    T* to = target + line * lines.outputs * lines.inner;
    if (lines.inner > 1) {
      blend_runs(lines, from, to);
    } else if (line + kLinesAtOnce > lines.count) {
      blend_elements<1>(lines, from, to);
    } else {
      blend_elements<kLinesAtOnce>(lines, from, to);
      line += kLinesAtOnce - 1;
    }
  }
}

/// The integer types that the first axis reads as they are. Others are converted beforehand.
constexpr TypeSet kBlendedIntegers = kByteTypes | TypeSet{ElementType::kInt32};

/// Rounds to the nearest integer, or to the even one, and saturates.
void round_into(Tensor& reals, Tensor& integers, ThreadTeam& threads) {
  if (!kBlendedIntegers.contains(integers.type())) {
    for (double& value : stoppable(reals.elements<double>())) {
      value = std::nearbyint(value);
    }
    numerics::cast_into(reals, integers);
    return;
  }
  dispatch<std::int8_t, std::uint8_t, std::int32_t>(integers.type(), [&]<class T>() {
    // A sum with this has no fraction. Unlike std::nearbyint, it is never a call.
    static constexpr double kRounder = 0x1.8p52;
    map_elements<double>(reals, integers, threads, [](double value) {
      const double above = value > numerics::kLowest<T> ? value : numerics::kLowest<T>;
      const double within = above < numerics::kHighest<T> ? above : numerics::kHighest<T>;
      return static_cast<T>(std::isnan(value) ? 0 : (within + kRounder) - kRounder);
    });
  });
}

/// One element that stands for `value`: a string is empty, and a complex number is real.
Tensor element_for(float value, ElementType type) {
  Tensor element(type, {});
  if (kComplexTypes.contains(type)) {
    Tensor components = reals_for(element);
    numerics::cast_into(Tensor::of<float>({2}, {value, 0}), components);
  } else if (type != ElementType::kString) {
    numerics::cast_elements(ElementType::kFloat32, &value, type, element.data(), 1);
  }
  return element;
}

}  // namespace

Resampler::Resampler(const ResizeGeometry& geometry, const ResizeAxis& axis)
    : blends_(geometry.mode() != Interpolation::kNearest),
      outputs_(axis.output),
      table_(geometry.table(axis)),
      doubles_(!blends_ && repeats_each_twice(table_, axis)) {}

void Resampler::apply(ElementType type, const AxisSplit& split, const void* source, void* target,
                      ThreadTeam& threads) const {
  const double cost = static_cast<double>(table_.taps.size()) / static_cast<double>(outputs_) *
                      (1 + static_cast<double>(split.inner) / 8);
  const auto for_lines = [&]<class Source, class Target>(
                             void (*function)(const ResizedLines&, const Source*, Target*)) {
    const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      while (begin < end) {
        const std::int64_t line = begin / outputs_;
        const std::int64_t first = begin % outputs_;
        const std::int64_t last = std::min(outputs_, first + end - begin);
        const std::int64_t count = last - first == outputs_ ? (end - begin) / outputs_ : 1;
        function({table_, count, split.length, outputs_, split.inner, first, last},
                 static_cast<const Source*>(source) + line * split.length * split.inner,
                 static_cast<Target*>(target) + line * outputs_ * split.inner);
        begin += count * (last - first);
      }
    };
    threads.for_ranges(split.outer * outputs_, cost, visit);
  };
  if (doubles_last_axis(type, split)) {
    threads.for_ranges(split.outer * split.length, 0.25,
                       [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                         repeat_twice(advance(source, type, begin), end - begin,
                                      advance(target, type, 2 * begin));
                       });
  } else if (!blends_) {
    dispatch_by_size(type, [&]<class T>() { for_lines(pick<T>); });
  } else if (kBlendedIntegers.contains(type)) {
    dispatch<std::int8_t, std::uint8_t, std::int32_t>(
        type, [&]<class T>() { for_lines(blend<T, double>); });
  } else {
    dispatch_float(type, [&]<class T>() { for_lines(blend<T, T>); });
  }
}

bool Resampler::doubles_last_axis(ElementType type, const AxisSplit& split) const {
  return doubles_ && split.inner == 1 && size_of(type) == sizeof(std::uint32_t);
}

void Resampler::apply_and_double(const AxisSplit& split, const void* source, void* target,
                                 ThreadTeam& threads) const {
  const std::int64_t run_bytes = split.inner * std::int64_t{sizeof(std::uint32_t)};
  const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    std::int64_t line = begin / outputs_;
    std::int64_t output = begin % outputs_;
    for (std::int64_t run = begin; run < end; ++run) {
      const std::int64_t place = line * split.length + table_.taps[output].place;
      repeat_twice(static_cast<const std::byte*>(source) + place * run_bytes, split.inner,
                   static_cast<std::byte*>(target) + 2 * run * run_bytes);
      if (++output == outputs_) {
        output = 0;
        ++line;
      }
    }
  };
  threads.for_ranges(split.outer * outputs_, 2 + 0.25 * static_cast<double>(split.inner), visit);
}

Resize::Resize(Setup& setup, bool is_upsample)
    : geometry_(setup, is_upsample || setup.opset() < 11),
      extrapolation_(is_upsample ? 0 : setup.real("extrapolation_value", 0)) {
  setup.set_output(0, setup.input(0, interpolated_types(geometry_.mode())));
}

void Resize::infer(Shapes& shapes) const {
  Shape output = shapes.input(0);
  for (const ResizeAxis& axis : geometry_.axes(shapes)) {
    output[axis.index] = axis.output;
  }
  shapes.set_output(0, output);
}

void Resize::run(Context& context) const {
  const Tensor& input = context.input(0);
  Tensor& output = context.output(0);
  const std::vector<ResizeAxis> axes = geometry_.axes(context.shapes());
  if (axes.empty()) {
    copy_elements(input.type(), input.data(), input.size(), output.data());
    return;
  }
  const bool blends = geometry_.mode() != Interpolation::kNearest;
  Tensor result = blends ? reals_for(output) : output;
  Tensor current = input;
  if (blends) {
    current = kBlendedIntegers.contains(input.type())
                  ? input.reshaped(with_axis(input.shape(), input.rank(), 1))
                  : as_reals(input);
  }
  std::vector<Resampler> resamplers;
  for (const ResizeAxis& axis : axes) {
    Shape shape = current.shape();
    shape[axis.index] = axis.output;
    Tensor next = &axis == &axes.back() ? result : Tensor(result.type(), shape);
    resamplers.emplace_back(geometry_, axis)
        .apply(current.type(), split_at(current.shape(), axis.index, axis.index + 1),
               current.data(), next.data(), context.threads());
    current = next;
  }
  if (blends && kIntegerTypes.contains(output.type())) {
    round_into(result, output, context.threads());
  }
  for (std::size_t index = 0; index < axes.size(); ++index) {
    extrapolate(axes[index].index, resamplers[index].outside(), output);
  }
}

void Resize::extrapolate(std::size_t axis, std::span<const std::int64_t> places,
                         Tensor& output) const {
  if (places.empty()) {
    return;
  }
  const ElementType type = output.type();
  const Tensor value = element_for(extrapolation_, type);
  const AxisSplit split = split_at(output.shape(), axis, axis + 1);
  for (std::int64_t line = 0; line < split.outer; ++line) {
    for (const std::int64_t place : places) {
      fill_elements(type, value.data(), split.inner,
                    advance(output.data(), type, (line * split.length + place) * split.inner));
    }
  }
}

void register_resize(Registry& registry) {
  registry.add<Resize, false>("Resize");
  registry.add<Resize, true>("Upsample");
}

}  // namespace samebit::ops
