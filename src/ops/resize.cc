// Resize and Upsample, one axis at a time, each from a table of its outputs' taps.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "base/elements.h"
#include "numerics/cast.h"
#include "ops/axes.h"
#include "ops/interpolation.h"
#include "ops/registry.h"
#include "ops/resize_axes.h"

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
    std::copy_n(source + taps[output].place * inner, inner, target + output * inner);
  }
}

/// The same for weighted sums. `weights` are the table's, rounded.
template <class T>
void blend(const ResizeTable& table, const T* weights, std::int64_t inner, const T* source,
           T* target, std::int64_t begin, std::int64_t end) {
  const Contribution* taps = table.taps.data();
  for (std::int64_t output = begin; output < end; ++output) {
    const std::size_t first = table.starts[output];
    const std::size_t last = table.starts[output + 1];
    if (inner == 1) {
      T total = weights[first] * source[taps[first].place];
      for (std::size_t tap = first + 1; tap < last; ++tap) {
        total += weights[tap] * source[taps[tap].place];
      }
      target[output] = total;
      continue;
    }
    T* totals = target + output * inner;
    // -0 is the number whose addition changes nothing.
    std::fill_n(totals, inner, -T{0});
    for (std::size_t tap = first; tap < last; ++tap) {
      const T weight = weights[tap];
      const T* run = source + taps[tap].place * inner;
      for (std::int64_t index = 0; index < inner; ++index) {
        totals[index] += weight * run[index];
      }
    }
  }
}

void resize_axis(Interpolation mode, const ResizeAxis& axis, const ResizeTable& table,
                 const Tensor& source, Tensor& target, ThreadPool& threads) {
  const AxisSplit split = split_at(source.shape(), axis.index, axis.index + 1);
  const std::int64_t source_line = axis.input * split.inner;
  const std::int64_t target_line = axis.output * split.inner;
  const double cost = static_cast<double>(table.taps.size()) / static_cast<double>(axis.output) *
                      (1 + static_cast<double>(split.inner) / 4);
  const auto for_lines = [&](FunctionRef<void(std::int64_t, std::int64_t, std::int64_t)> body) {
    const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t line = begin / axis.output; line * axis.output < end; ++line) {
        const std::int64_t first = line * axis.output;
        body(line, std::max(begin, first) - first, std::min(end - first, axis.output));
      }
    };
    threads.for_ranges(split.outer * axis.output, cost, visit);
  };
  if (mode == Interpolation::kNearest) {
    dispatch_by_size(source.type(), [&]<class Element>() {
      for_lines([&](std::int64_t line, std::int64_t begin, std::int64_t end) {
        pick(table, split.inner, static_cast<const Element*>(source.data()) + line * source_line,
             static_cast<Element*>(target.data()) + line * target_line, begin, end);
      });
    });
    return;
  }
  dispatch_float(source.type(), [&]<class T>() {
    std::vector<T> weights;
    for (const Contribution& tap : table.taps) {
      weights.push_back(static_cast<T>(tap.weight));
    }
    for_lines([&](std::int64_t line, std::int64_t begin, std::int64_t end) {
      blend(table, weights.data(), split.inner, source.elements<T>().data() + line * source_line,
            target.elements<T>().data() + line * target_line, begin, end);
    });
  });
}

/// One element that stands for `value`: a string is empty, and a complex number is real.
Tensor element_for(float value, ElementType type) {
  Tensor element(type, {});
  if (kComplexTypes.contains(type)) {
    Tensor parts = reals_for(element);
    const Tensor given = Tensor::of<float>({2}, {value, 0});
    numerics::cast_elements(given.type(), given.data(), parts.type(), parts.data(), 2);
  } else if (type != ElementType::kString) {
    numerics::cast_elements(ElementType::kFloat32, &value, type, element.data(), 1);
  }
  return element;
}

class Resize : public Operator {
 public:
  Resize(Setup& setup, bool is_upsample)
      : geometry_(setup, is_upsample || setup.opset() < 11),
        extrapolation_(is_upsample ? 0 : setup.real("extrapolation_value", 0)) {
    setup.set_output(0, setup.input(0, interpolated_types(geometry_.mode())));
  }

  void infer(Shapes& shapes) const override {
    Shape output = shapes.input(0);
    for (const ResizeAxis& axis : geometry_.axes(shapes)) {
      output[axis.index] = axis.output;
    }
    shapes.set_output(0, output);
  }

  void run(Context& context) const override {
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
    std::vector<ResizeTable> tables;
    for (const ResizeAxis& axis : axes) {
      Shape shape = current.shape();
      shape[axis.index] = axis.output;
      Tensor next = &axis == &axes.back() ? result : Tensor(current.type(), shape);
      tables.push_back(geometry_.table(axis));
      resize_axis(geometry_.mode(), axis, tables.back(), current, next, context.threads());
      current = next;
    }
    if (blends && kIntegerTypes.contains(output.type())) {
      for (double& value : result.elements<double>()) {
        value = std::nearbyint(value);
      }
      numerics::cast_elements(result.type(), result.data(), output.type(), output.data(),
                              output.size());
    }
    for (std::size_t index = 0; index < axes.size(); ++index) {
      extrapolate(axes[index].index, tables[index].outside, output);
    }
  }

 private:
  void extrapolate(std::size_t axis, std::span<const std::int64_t> places, Tensor& output) const {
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

  ResizeGeometry geometry_;
  float extrapolation_;
};

}  // namespace

void register_resize(Registry& registry) {
  registry.add<Resize, false>("Resize");
  registry.add<Resize, true>("Upsample");
}

}  // namespace samebit::ops
