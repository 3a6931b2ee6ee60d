// Scatter, ScatterElements and ScatterND: a copy of a tensor, with updates written or combined into
// it. One thread applies them in order, so duplicate indices always give the same result.

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/job.h"
#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/indexing/indices.h"

namespace samebit::ops {
namespace {

enum class Combination : std::uint8_t { kNone, kAdd, kMultiply, kMaximum, kMinimum, kMean };

TypeSet types_for(Combination combination) {
  const TypeSet real = kNumberTypes | TypeSet{ElementType::kBool};
  const TypeSet ordered = real | TypeSet{ElementType::kString};
  switch (combination) {
    case Combination::kNone:
      return TypeSet::all();
    case Combination::kAdd:
      return ordered | kComplexTypes;
    case Combination::kMultiply:
      return real | kComplexTypes;
    case Combination::kMean:
      return kNumberTypes;
    default:
      return ordered;
  }
}

/// Slices of equal width, one after another in `values`, and where in `output` each of them starts.
struct Updates {
  const Tensor& values;
  const Ints& offsets;
  Tensor& output;

  /// The slices' indices, sorted by offset. Those with equal offsets keep their order.
  Ints order_by_offset() const {
    Ints order = counting_to(std::ssize(offsets));
    StopMeter meter;
    std::ranges::stable_sort(order, stoppable_order(meter, std::less()),
                             [this](std::int64_t slice) { return offsets[slice]; });
    return order;
  }

  template <class T, class Combine>
  void apply(const Combine& combine) const {
    const std::int64_t width = values.size() / std::ssize(offsets);
    const auto* source = static_cast<const T*>(values.data());
    for (const std::int64_t offset : stoppable(offsets, width)) {
      T* const target = static_cast<T*>(output.data()) + offset;
      for_pieces(width, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t index = begin; index < end; ++index) {
          target[index] = combine(target[index], source[index]);
        }
      });
      source += width;
    }
  }

  template <class T>
  void replace() const {
    // A narrower slice would not repay the call of memmove.
    constexpr std::int64_t kNarrowestCopied = 16;
    const std::int64_t width = values.size() / std::ssize(offsets);
    if (width < kNarrowestCopied) {
      return apply<T>([](const T&, const T& update) { return update; });
    }
    const auto* source = static_cast<const T*>(values.data());
    for (const std::int64_t offset : stoppable(offsets, width)) {
      stoppable_copy(source, width, static_cast<T*>(output.data()) + offset);
      source += width;
    }
  }
};

template <class T>
void combine_numbers(Combination combination, const Updates& updates) {
  switch (combination) {
    case Combination::kAdd:
      return updates.apply<T>([](T a, T b) { return numerics::add(a, b); });
    case Combination::kMultiply:
      return updates.apply<T>([](T a, T b) { return numerics::multiply(a, b); });
    case Combination::kMaximum:
      return updates.apply<T>([](T a, T b) { return numerics::maximum(a, b); });
    default:
      return updates.apply<T>([](T a, T b) { return numerics::minimum(a, b); });
  }
}

// A fused complex product would change bits, and a vectoriser may make one even where contraction
// is off. The products are volatile to prevent that.
template <class T>
void combine_complex(Combination combination, const Updates& updates) {
  using Complex = std::array<T, 2>;
  updates.apply<Complex>([=](const Complex& a, const Complex& b) -> Complex {
    if (combination == Combination::kAdd) {
      return {a[0] + b[0], a[1] + b[1]};
    }
    const volatile T real_real = a[0] * b[0];
    const volatile T real_imaginary = a[0] * b[1];
    const volatile T imaginary_real = a[1] * b[0];
    const volatile T imaginary_imaginary = a[1] * b[1];
    return {real_real - imaginary_imaginary, real_imaginary + imaginary_real};
  });
}

/// Exact, and rounded down. The sum is kept as a quotient and a remainder, since it may not fit.
template <std::integral T>
T mean_of(const std::vector<T>& group) {
  const auto count = static_cast<T>(group.size());
  T quotient = 0;
  T remainder = 0;
  for (const T value : stoppable(group)) {
    const T rest = value % count;
    const T borrow = std::cmp_less(rest, 0) ? 1 : 0;
    remainder += rest + borrow * count;
    quotient = numerics::add<T>(quotient, value / count - borrow + remainder / count);
    remainder %= count;
  }
  return quotient;
}

double mean_of(const std::vector<double>& group) {
  const auto mean_at_scale = [&](double scale) {
    double total = -0.0;
    for (const double value : stoppable(group)) {
      total += value * scale;
    }
    return total / static_cast<double>(group.size()) / scale;
  };
  const double mean = mean_at_scale(1);
  return std::isfinite(mean) ? mean : mean_at_scale(0x1p-64);
}

template <class T>
void average(const Updates& updates) {
  using Integer = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;
  std::vector<std::conditional_t<std::is_floating_point_v<T>, double, Integer>> group;
  const std::int64_t width = updates.values.size() / std::ssize(updates.offsets);
  const auto values = updates.values.elements<T>();
  const auto output = updates.output.elements<T>();
  const Ints order = updates.order_by_offset();
  StopMeter meter;
  for (auto first = order.begin(); first != order.end();) {
    meter.add(1);
    const std::int64_t offset = updates.offsets[*first];
    const auto last = std::find_if(
        first, order.end(), [&](std::int64_t slice) { return updates.offsets[slice] != offset; });
    for (std::int64_t index = 0; index < width; ++index) {
      group.assign(1, output[offset + index]);
      for (auto slice = first; slice != last; ++slice) {
        meter.add(1);
        group.push_back(values[*slice * width + index]);
      }
      output[offset + index] = static_cast<T>(mean_of(group));
    }
    first = last;
  }
}

void combine_updates(Combination combination, const Updates& updates) {
  const ElementType type = updates.output.type();
  if (combination == Combination::kNone) {
    dispatch_by_size(type, [&]<class Element>() { updates.replace<Element>(); });
  } else if (combination == Combination::kMean) {
    dispatch_number(type, [&]<class T>() { average<T>(updates); });
  } else if (type == ElementType::kBool) {
    const bool is_or = combination == Combination::kAdd || combination == Combination::kMaximum;
    combine_numbers<std::uint8_t>(is_or ? Combination::kMaximum : Combination::kMinimum, updates);
  } else if (type == ElementType::kString) {
    updates.apply<std::string>([=](const std::string& a, const std::string& b) {
      count_text(a.size() + b.size());
      if (combination == Combination::kAdd) {
        return a + b;
      }
      return combination == Combination::kMaximum ? std::max(a, b) : std::min(a, b);
    });
  } else if (type == ElementType::kComplex64) {
    combine_complex<float>(combination, updates);
  } else if (type == ElementType::kComplex128) {
    combine_complex<double>(combination, updates);
  } else {
    dispatch_number(type, [&]<class T>() { combine_numbers<T>(combination, updates); });
  }
}

/// What the operators share: everything but the meaning of their indices.
class Scattering : public Operator {
 public:
  explicit Scattering(Setup& setup)
      : combination_(
            setup.choice<Combination>("reduction", {"none", "add", "mul", "max", "min", "mean"})) {
    setup.expect_inputs(3);
    const ElementType type = setup.input(0, types_for(combination_));
    setup.input(1, kIndexTypes);
    setup.input(2, {type});
    setup.set_output(0, type);
    setup.updates_in_place(0, 0);
  }

  void infer(Shapes& shapes) const final {
    expect_shape(shapes.input(2), shape_of_updates(shapes.input(0), shapes.input(1)), "'updates'");
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const final {
    const Tensor& data = context.input(0);
    copy_tensor(data, context.output(0), context.threads());
    if (context.input(2).size() > 0) {
      const Ints offsets = offsets_of(data.shape(), context.input(1), context.threads());
      combine_updates(combination_, {context.input(2), offsets, context.output(0)});
    }
  }

 private:
  virtual Shape shape_of_updates(const Shape& data, const Shape& indices) const = 0;
  virtual Ints offsets_of(const Shape& data, const Tensor& indices, ThreadTeam& threads) const = 0;

  Combination combination_;
};

class ScatterElements : public Scattering {
 public:
  explicit ScatterElements(Setup& setup) : Scattering(setup), axis_(setup.integer("axis", 0)) {}

 private:
  Shape shape_of_updates(const Shape& data, const Shape& indices) const override {
    check_element_indices(data, indices, resolve_axis(axis_, data.rank()));
    return indices;
  }

  Ints offsets_of(const Shape& data, const Tensor& indices, ThreadTeam& threads) const override {
    const std::size_t axis = resolve_axis(axis_, data.rank());
    const Indices checked(indices, axis, data[axis]);
    Strides strides = row_major_strides(data);
    const std::int64_t index_stride = std::exchange(strides[axis], 0);
    const std::int64_t column_stride = strides.back();
    const std::int64_t width = indices.shape().back();
    Ints offsets = stoppable_vector<std::int64_t>(indices.size());
    const auto locate_rows = [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t first = begin * width; first < end * width; first += width) {
        const std::int64_t row = offset_of(first, indices.shape(), strides);
        for (const std::int64_t column : stoppable(width)) {
          offsets[first + column] =
              row + column * column_stride + checked[first + column] * index_stride;
        }
      }
    };
    threads.for_ranges(indices.size() / width, static_cast<double>(width), locate_rows);
    return offsets;
  }

  std::int64_t axis_;
};

class ScatterNd : public Scattering {
 public:
  using Scattering::Scattering;

 private:
  Shape shape_of_updates(const Shape& data, const Shape& indices) const override {
    return shape_of_tuple_slices(data, indices, 0);
  }

  Ints offsets_of(const Shape& data, const Tensor& indices,
                  ThreadTeam& /*threads*/) const override {
    return offsets_of_tuples(data, indices, 0);
  }
};

}  // namespace

void register_scatter(Registry& registry) {
  registry.add<ScatterElements>("Scatter");
  registry.add<ScatterElements>("ScatterElements");
  registry.add<ScatterNd>("ScatterND");
}

}  // namespace samebit::ops
