// NonZero lists where a tensor is not zero. Compress keeps the slices where a condition is true.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/bends.h"
#include "base/stoppable.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/indexing/indices.h"

namespace samebit::ops {
namespace {

/// The places, in row-major order, of the elements that `is_set`.
template <class IsSet>
Ints places_where(std::int64_t size, const IsSet& is_set) {
  std::int64_t count = 0;
  for_pieces(size, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t place = begin; place < end; ++place) {
      count += is_set(place) ? 1 : 0;
    }
  });
  // Every place is written, and kept by moving on, so that no branch depends on the data.
  Ints places = stoppable_vector<std::int64_t>(count);
  StopMeter meter;
  for (std::int64_t place = 0, found = 0; found < count; ++place) {
    meter.add(1);
    places[found] = place;
    found += is_set(place) ? 1 : 0;
  }
  return places;
}

/// Each element is `kComponents` of type T.
template <class T, int kComponents = 1>
Ints nonzero_places_as(const Tensor& tensor) {
  const auto* const components = static_cast<const T*>(tensor.data());
  return places_where(tensor.size(), [=](std::int64_t place) {
    return components[place * kComponents] != T{} ||
           components[place * kComponents + kComponents - 1] != T{};
  });
}

Ints nonzero_places(const Tensor& tensor) {
  switch (tensor.type()) {
    case ElementType::kFloat32:
      return nonzero_places_as<float>(tensor);
    case ElementType::kFloat64:
      return nonzero_places_as<double>(tensor);
    case ElementType::kComplex64:
      return nonzero_places_as<float, 2>(tensor);
    case ElementType::kComplex128:
      return nonzero_places_as<double, 2>(tensor);
    case ElementType::kString:
      return nonzero_places_as<std::string>(tensor);
    case ElementType::kInt16:
    case ElementType::kUInt16:
      return nonzero_places_as<std::uint16_t>(tensor);
    case ElementType::kInt32:
    case ElementType::kUInt32:
      return nonzero_places_as<std::uint32_t>(tensor);
    case ElementType::kInt64:
    case ElementType::kUInt64:
      return nonzero_places_as<std::uint64_t>(tensor);
    default:
      return nonzero_places_as<std::uint8_t>(tensor);
  }
}

class NonZero : public DynamicOperator {
 public:
  explicit NonZero(Setup& setup) {
    setup.expect_inputs(1);
    setup.input(0,
                kNumberTypes | kComplexTypes | TypeSet{ElementType::kBool, ElementType::kString});
    setup.set_output(0, ElementType::kInt64);
  }

  void run(Context& context) const override {
    const Shape& shape = context.input(0).shape();
    const Ints places = nonzero_places(context.input(0));
    const std::int64_t count = std::ssize(places);
    const auto rank = static_cast<std::int64_t>(shape.rank());
    Tensor output(ElementType::kInt64, {rank, count});
    const std::span<std::int64_t> coordinates = output.elements<std::int64_t>();
    const auto unravel = [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t index = begin; index < end; ++index) {
        std::int64_t rest = places[index];
        for (std::int64_t axis = rank - 1; axis > 0; --axis) {
          coordinates[axis * count + index] = rest % shape[axis];
          rest /= shape[axis];
        }
        coordinates[index] = rest;
      }
    };
    if (output.size() > 0) {
      context.threads().for_ranges(count, 4.0 * static_cast<double>(rank), unravel);
    }
    context.set_output(0, std::move(output));
  }
};

class Compress : public DynamicOperator {
 public:
  explicit Compress(Setup& setup) : axis_(setup.find<std::int64_t>("axis")) {
    setup.expect_inputs(2);
    setup.input(1, {ElementType::kBool});
    setup.set_output(0, setup.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const Tensor& condition = context.input(1);
    if (condition.rank() != 1) {
      note_bend("'condition' has the shape {}, and is taken as a list", condition.shape());
    }
    const Tensor data = axis_ ? input : input.reshaped({input.size()});
    const std::size_t axis = resolve_axis(axis_.value_or(0), data.rank());
    const std::int64_t slices = data.shape()[axis];
    Ints places = nonzero_places(condition);
    if (condition.size() > slices) {
      note_bend("'condition' is longer than the {} slices, and its rest is ignored", slices);
      places.erase(std::ranges::lower_bound(places, slices), places.end());
    }
    context.set_output(0, take(data, axis, places, context.threads()));
  }

 private:
  std::optional<std::int64_t> axis_;
};

}  // namespace

void register_nonzero(Registry& registry) {
  registry.add<Compress>("Compress");
  registry.add<NonZero>("NonZero");
}

}  // namespace samebit::ops
