#include "ops/image/resize.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "base/elements.h"
#include "base/stoppable.h"
#include "numerics/cast.h"
#include "ops/core/registry.h"
#include "ops/image/interpolation.h"

namespace samebit::ops {
namespace {

/// Makes outputs `begin` to `end` of one line along the axis. Each is a run of `inner` elements.
template <class Element>
void pick(const ResizeTable& table, std::int64_t inner, const Element* source, Element* target,
          std::int64_t begin, std::int64_t end) {
  const Contribution* taps = table.taps.data();
  if (inner == 1) {
    for (std::int64_t output = begin; output < end; ++output) {
      target[output] = source[taps[output].place];
    }
    return;
  }
  for (std::int64_t output = begin; output < end; ++output) {
    stoppable_copy(source + taps[output].place * inner, inner, target + output * inner);
  }
}

/// As pick(), for the linear and cubic modes. Each weight is rounded to T.
template <class T>
void blend(const ResizeTable& table, std::int64_t inner, const T* source, T* target,
           std::int64_t begin, std::int64_t end) {
  for (std::int64_t output = begin; output < end; ++output) {
    const Contribution* tap = table.taps.data() + table.starts[output];
    const Contribution* last = table.taps.data() + table.starts[output + 1];
    const auto term = [&](const Contribution& which) {
      return [weight = static_cast<T>(which.weight), run = source + which.place * inner](
                 std::int64_t index) { return weight * run[index]; };
    };
    if (inner == 1) {
      T total = term(*tap)(0);
      while (++tap != last) {
        total += term(*tap)(0);
      }
      target[output] = total;
      continue;
    }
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
      table_(geometry.table(axis)) {}

void Resampler::apply(ElementType type, const AxisSplit& split, const void* source, void* target,
                      ThreadTeam& threads) const {
  const double cost = static_cast<double>(table_.taps.size()) / static_cast<double>(outputs_) *
                      (1 + static_cast<double>(split.inner) / 8);
  const auto for_lines = [&]<class Element>(auto function) {
    const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t line = begin / outputs_; line * outputs_ < end; ++line) {
        const std::int64_t first = line * outputs_;
        function(table_, split.inner,
                 static_cast<const Element*>(source) + line * split.length * split.inner,
                 static_cast<Element*>(target) + first * split.inner,
                 std::max(begin, first) - first, std::min(end - first, outputs_));
      }
    };
    threads.for_ranges(split.outer * outputs_, cost, visit);
  };
  if (blends_) {
    dispatch_float(type, [&]<class T>() { for_lines.template operator()<T>(blend<T>); });
  } else {
    dispatch_by_size(type, [&]<class T>() { for_lines.template operator()<T>(pick<T>); });
  }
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
  Tensor current = blends ? as_reals(input) : input;
  std::vector<Resampler> resamplers;
  for (const ResizeAxis& axis : axes) {
    Shape shape = current.shape();
    shape[axis.index] = axis.output;
    Tensor next = &axis == &axes.back() ? result : Tensor(current.type(), shape);
    resamplers.emplace_back(geometry_, axis)
        .apply(current.type(), split_at(current.shape(), axis.index, axis.index + 1),
               current.data(), next.data(), context.threads());
    current = next;
  }
  if (blends && kIntegerTypes.contains(output.type())) {
    for (double& value : stoppable(result.elements<double>())) {
      value = std::nearbyint(value);
    }
    numerics::cast_into(result, output);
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
