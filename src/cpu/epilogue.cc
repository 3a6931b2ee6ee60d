// Fits the first links of a chain into the epilogue of the kernel before it.

#include <cmath>

#include "cpu/chain.h"
#include "ops/broadcast.h"

namespace samebit::cpu {
namespace {

/// The operand of a commutative link that is not the running value, if just one of them is.
const Link::Operand* other_operand(const Link& link, ValueId running) {
  if ((link.first.value == running) == (link.second.value == running)) {
    return nullptr;
  }
  return link.first.value == running ? &link.second : &link.first;
}

std::optional<BoundRows> bind_rows(Binder& binder, const Link::Operand& operand, const Shape& shape,
                                   const RowLayout& layout) {
  if (operand.value == kNoValue) {
    return BoundRows{{}, {&operand.number, 0, true}};
  }
  const Shape& own_shape = binder.shape(operand.value);
  const Strides strides = ops::broadcast_strides(own_shape, binder.strides(operand.value), shape);
  if (const std::optional<Rows> rows = as_rows(shape, strides, layout)) {
    return BoundRows{binder.read(operand.value), *rows};
  }
  if (own_shape == shape) {
    return BoundRows{binder.read(operand.value, layout.strides), {nullptr, layout.columns, false}};
  }
  return std::nullopt;
}

bool is_clamp_bound(const Link::Operand& operand) {
  return operand.value == kNoValue && !std::isnan(operand.number) &&
         !(operand.number == 0 && std::signbit(operand.number));
}

}  // namespace

BoundOutput Chain::bind_output(Binder& binder, ValueId result, const RowLayout& layout,
                               const float* bias) const {
  BoundOutput output;
  output.bias.rows.data = bias;
  output.clamp.low = -INFINITY;
  output.clamp.high = INFINITY;
  const Shape& shape = binder.shape(result);
  ValueId running = result;

  // The next link's other operand, if the link is this operation and keeps the shape.
  const auto next = [&](Elementwise operation) -> const Link::Operand* {
    const bool fits = output.links < links_.size() && links_[output.links].operation == operation &&
                      binder.shape(links_[output.links].output) == shape;
    return fits ? other_operand(links_[output.links], running) : nullptr;
  };
  const auto absorb_rows = [&](Elementwise operation, BoundRows& target) {
    const Link::Operand* operand = next(operation);
    if (const std::optional<BoundRows> rows =
            operand ? bind_rows(binder, *operand, shape, layout) : std::nullopt) {
      target = *rows;
      running = links_[output.links++].output;
    }
  };
  const auto absorb_bound = [&](Elementwise operation, float& target) {
    const Link::Operand* operand = next(operation);
    if (operand != nullptr && is_clamp_bound(*operand) && operand->number >= output.clamp.low) {
      output.clamp.clamps = true;
      target = operand->number;
      running = links_[output.links++].output;
    }
  };
  if (bias == nullptr) {
    absorb_rows(Elementwise::kMul, output.scale);
    absorb_rows(Elementwise::kAdd, output.bias);
  }
  absorb_rows(Elementwise::kAdd, output.addend);
  absorb_bound(Elementwise::kMax, output.clamp.low);
  absorb_bound(Elementwise::kMin, output.clamp.high);
  output.address = binder.write(running, layout.strides);
  return output;
}

}  // namespace samebit::cpu
