#include "selftest/generator.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "base/memory.h"
#include "ops/core/broadcast.h"

namespace samebit::diagnose {
namespace {

using Limits = std::numeric_limits<float>;

}  // namespace

Generator::Generator(std::uint64_t seed)
    : state_(seed),
      numbers_(pick({Numbers::kOrdinary, Numbers::kOrdinary, Numbers::kSpecial, Numbers::kTiny})) {}

// SplitMix64.
std::uint64_t Generator::next() {
  std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31U);
}

std::int64_t Generator::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
}

std::int64_t Generator::length(std::int64_t limit) {
  if (one_in(40)) {
    return 0;
  }
  const auto edge =
      pick<std::int64_t>({2, 4, 6, 8, 12, 16, 32, 48, 64, 128, 144, 256, 512, 1024, 4096});
  const std::int64_t near_edge = edge + between(-1, 1);
  return near_edge <= limit && !one_in(3) ? near_edge
                                          : between(1, std::max<std::int64_t>(limit, 1));
}

Shape Generator::shape(std::int64_t rank, std::int64_t limit) {
  Shape result = Shape::filled(rank, 1);
  const std::int64_t start = between(0, 5);
  for (std::int64_t turn = 0; turn < rank; ++turn) {
    const std::int64_t drawn = length(turn + 1 < rank ? std::min<std::int64_t>(limit, 7) : limit);
    result[(start + turn) % rank] = drawn;
    limit /= std::max<std::int64_t>(drawn, 1);
  }
  return result;
}

Shape Generator::narrower(const Shape& shape) {
  Shape result = shape.slice(one_in(2) ? 0 : between(0, static_cast<std::int64_t>(shape.rank())),
                             shape.rank());
  const bool keeps_lengths = one_in(2);
  for (std::int64_t& length : result) {
    length = keeps_lengths || one_in(2) ? length : 1;
  }
  return result;
}

Tensor Generator::misplaced(const Tensor& tensor) {
  const auto offset = pick<std::size_t>({0, 1, 4, 8, 24});
  std::shared_ptr<std::byte> bytes = allocate_bytes(offset + tensor.byte_size());
  std::byte* start = bytes.get() + offset;
  std::memcpy(start, tensor.data(), tensor.byte_size());
  return Tensor::borrow(tensor.type(), tensor.shape(), start, std::move(bytes));
}

Tensor Generator::floats(const Shape& shape) {
  Tensor tensor(ElementType::kFloat32, shape);
  const float scale = numbers_ == Numbers::kTiny ? pick({0x1p-23F, 0x1p-90F, 0x1p-100F, 0x1p-149F})
                                                 : pick({0x1p-20F, 0x1p-23F, 0x1p-25F});
  for (float& element : tensor.elements<float>()) {
    element = static_cast<float>(static_cast<std::int32_t>(next() >> 40U) - (1 << 23)) * scale;
    if (numbers_ != Numbers::kOrdinary && one_in(4)) {
      element = pick({0.0F, -0.0F});
    }
  }
  // Only a few, or every long sum would be NaN.
  for (std::int64_t count = between(0, 3);
       numbers_ == Numbers::kSpecial && tensor.size() > 0 && count > 0; --count) {
    const float special = pick({Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::infinity(),
                                -Limits::infinity(), Limits::max(), Limits::denorm_min()});
    tensor.elements<float>()[between(0, tensor.size() - 1)] = special;
  }
  return misplaced(tensor);
}

Tensor Generator::bits(ElementType type, const Shape& shape) {
  Tensor tensor(type, shape);
  std::generate_n(static_cast<std::uint8_t*>(tensor.data()), tensor.byte_size(),
                  [&] { return static_cast<std::uint8_t>(next()); });
  return misplaced(tensor);
}

std::string Generator::integers(const Ints& list) {
  return sketch_.constant(Tensor::of({std::ssize(list)}, list));
}

Drawn Generator::operand(const Shape& shape) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  const std::int64_t kind = rank == 0 ? 0 : between(0, 7);
  if (kind <= 3) {
    return {sketch_.input(floats(shape)), shape};
  }
  if (kind <= 5) {
    Ints order(rank);
    std::iota(order.begin(), order.end(), 0);
    Shape stored = shape;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      std::swap(order[axis], order[between(axis, rank - 1)]);
      stored[order[axis]] = shape[axis];
    }
    return {sketch_.node("Transpose", {sketch_.input(floats(stored))}, {{"perm", order}}), shape};
  }
  if (kind == 6) {
    const std::int64_t axis = between(0, rank - 1);
    const auto step = pick<std::int64_t>({1, 2, -1});
    Shape stored = shape;
    stored[axis] = shape[axis] * std::max<std::int64_t>(step, 1) + 2;
    const std::int64_t start = step > 0 ? 1 : shape[axis];
    return {sketch_.node("Slice", {sketch_.input(floats(stored)), integers({start}),
                                   integers({start + step * shape[axis]}), integers({axis}),
                                   integers({step})}),
            shape};
  }
  return {sketch_.node("Expand", {sketch_.input(floats(narrower(shape))),
                                  integers(Ints(shape.begin(), shape.end()))}),
          shape};
}

Drawn Generator::append(const Drawn& value, const std::string& op_type) {
  if (op_type == "Clip") {
    const auto bound = [&] {
      return one_in(4) ? std::string()
                       : scalar(pick({0.0F, 0.0F, -0.0F, 6.0F, -0.5F, 0.25F, Limits::quiet_NaN()}));
    };
    return {sketch_.node(op_type, {value.name, bound(), bound()}), value.shape};
  }
  if (op_type == "Pow") {
    return {sketch_.node(op_type, {value.name, scalar(pick({2.0F, 2.0F, 3.0F}))}), value.shape};
  }
  for (const char* binary : {"Add", "Sub", "Mul", "Div", "Min", "Max"}) {
    if (op_type != binary) {
      continue;
    }
    Shape shape = narrower(value.shape);
    if (one_in(12) && value.shape.element_count() < 4096) {
      shape = Shape{2};
      shape.append(value.shape);
    }
    const std::string other =
        one_in(12) ? value.name : (one_in(2) ? weights(shape) : operand(shape).name);
    return {sketch_.node(op_type, one_in(3) ? std::vector{other, value.name}
                                            : std::vector{value.name, other}),
            other == value.name ? value.shape : ops::broadcast(value.shape, shape)};
  }
  return {sketch_.node(op_type, {value.name}), value.shape};
}

Drawn Generator::append_rare(const Drawn& value) {
  const std::int64_t kind = between(0, 7);
  if (kind == 0 && value.shape.rank() > 1) {
    const Shape channels{value.shape[1]};
    const std::vector inputs{value.name, weights(channels), weights(channels), weights(channels),
                             sketch_.node("Abs", {weights(channels)})};
    return {sketch_.node("BatchNormalization", inputs), value.shape};
  }
  if (kind == 1 && value.shape.rank() > 0) {
    const std::string op_type = pick({"com.microsoft.BiasGelu", "com.microsoft.FastGelu"});
    return {sketch_.node(op_type, {value.name, weights({value.shape.back()})}), value.shape};
  }
  if (kind == 2) {
    return {sketch_.node("PRelu", {value.name, weights(narrower(value.shape))}), value.shape};
  }
  return append(value, pick({"Gelu", "com.microsoft.FastGelu", "com.microsoft.QuickGelu",
                             "HardSwish", "HardSigmoid", "Swish", "Softplus", "Mish", "LeakyRelu",
                             "Ceil", "Floor", "Round", "Log", "Sin", "Cos"}));
}

Drawn Generator::follow(Drawn value, std::int64_t most) {
  for (std::int64_t count = between(0, most); count > 0; --count) {
    if (one_in(10)) {
      sketch_.output(value.name);
    }
    value = one_in(4) ? append_rare(value)
                      : append(value, pick({"Add", "Sub", "Mul", "Div", "Min", "Max", "Clip", "Pow",
                                            "Relu", "Sqrt", "Neg", "Abs", "Exp", "Erf", "Tanh",
                                            "Sigmoid", "Reciprocal"}));
  }
  return value;
}

void Generator::finish(const Drawn& value) {
  // Later nodes can hide an error in the last bit, so a third of the values get none.
  if (one_in(3)) {
    sketch_.output(value.name);
    return;
  }
  // First those that kernels apply in registers, in their order.
  Drawn result = value;
  for (const char* op_type : {"Mul", "Add", "Add", "Relu", "Clip"}) {
    result = one_in(2) ? result : append(result, op_type);
  }
  sketch_.output(follow(result, 1).name);
}

}  // namespace samebit::diagnose
