#include "cpu/quantized/integer_tail.h"

#include <algorithm>

#include "base/memory.h"
#include "ops/elementwise/elementwise.h"
#include "plan/definition_step.h"

namespace samebit::cpu {
namespace {

/// The other operand of a free node of this commutative operator, if `value` is just one of two.
ValueId other_operand(const Claimer& claimer, NodeId id, std::string_view op_type, ValueId value) {
  if (!is_free_node(claimer, id, op_type) ||
      claimer.index().graph().operator_as<ops::Broadcasting>(id)->aligns_at_axis()) {
    return kNoValue;
  }
  const std::vector<ValueId>& inputs = claimer.node(id).inputs;
  const ValueId other = inputs[inputs[0] == value ? 1 : 0];
  return other == value ? kNoValue : other;
}

}  // namespace

void RegionOutput::store(const IntegerKernels& kernels, const Frame& frame,
                         const SumRegion& region) const {
  switch (kind) {
    case Kind::kSums:
      for (Index row = 0; row < region.rows; ++row) {
        std::copy_n(region.sums + row * kRegionColumns, region.columns,
                    frame.at<std::int32_t>(target.address) + (region.first_row + row) * columns +
                        region.first_column);
      }
      break;
    case Kind::kFloats:
      kernels.store_floats(region, target.epilogue(frame), frame.at<float>(target.address),
                           columns);
      break;
    case Kind::kBytes:
      kernels.store_quantized(region, target.scale.in(frame), target.bias.in(frame), quantization,
                              frame.at<std::uint8_t>(target.address), columns);
      break;
  }
}

IntegerTail::IntegerTail(const Claimer& claimer, std::vector<NodeId>& nodes, Index columns,
                         std::size_t spatial_rank)
    : graph_(claimer.index().graph()),
      columns_(columns),
      spatial_rank_(spatial_rank),
      integer_bias_(columns + kMostVectorBytes / sizeof(std::int32_t)),
      result_(claimer.node(nodes.back()).outputs[0]) {
  if (const NodeId add = next_node(claimer, nodes.back()); take_integer_bias(claimer, add)) {
    nodes.push_back(add);
    result_ = claimer.node(add).outputs[0];
  }
  const NodeId cast = next_node(claimer, nodes.back());
  if (!claimer.is(cast, "Cast")) {
    return;
  }
  requantization_ = find_requantization(claimer, cast);
  if (requantization_) {
    nodes.insert(nodes.end(), requantization_->nodes.begin(), requantization_->nodes.end());
  } else {
    nodes.push_back(cast);
    result_ = claimer.node(cast).outputs[0];
    chain_.emplace(claimer, nodes);
  }
}

bool IntegerTail::is_by_column(const Shape& shape) const {
  return shape.element_count() == 1 ||
         (shape.element_count() == columns_ && shape.rank() > spatial_rank_ &&
          shape[shape.rank() - spatial_rank_ - 1] == columns_);
}

bool IntegerTail::take_integer_bias(const Claimer& claimer, NodeId add) {
  const Tensor* bias = claimer.index().constant(other_operand(claimer, add, "Add", result_));
  if (bias == nullptr || !is_by_column(bias->shape())) {
    return false;
  }
  const Tensor numbers = aligned(*bias);
  for (Index column = 0; column < columns_; ++column) {
    integer_bias_[column] = numbers.elements<std::int32_t>()[column % numbers.size()];
  }
  return true;
}

std::optional<IntegerTail::Requantization> IntegerTail::find_requantization(const Claimer& claimer,
                                                                            NodeId cast) {
  std::vector<NodeId> nodes{cast};
  const auto take = [&](std::string_view op_type) {
    const NodeId id = next_node(claimer, nodes.back());
    const ValueId operand =
        other_operand(claimer, id, op_type, claimer.node(nodes.back()).outputs[0]);
    // Only a constant is known not to be a whole tensor, which a chain adds better.
    if (operand == kNoValue || (op_type == "Add" && claimer.index().constant(operand) == nullptr)) {
      return kNoValue;
    }
    nodes.push_back(id);
    return operand;
  };
  const ValueId scale = take("Mul");
  const ValueId bias = take("Add");
  const std::optional<Quantizer> quantizer =
      find_quantizer(claimer, next_node(claimer, nodes.back()));
  if (scale == kNoValue || !quantizer) {
    return std::nullopt;
  }
  nodes.insert(nodes.end(), quantizer->nodes.begin(), quantizer->nodes.end());
  return Requantization{std::move(nodes), scale, bias, quantizer->output, quantizer->quantization};
}

RegionOutput IntegerTail::bind_output(Binder& binder) const {
  // An operand by column can add leading axes of length one, which move no element.
  const auto layout_of = [&](ValueId value) {
    const Shape& shape = binder.shape(value);
    return rows_along(shape, shape.rank() - spatial_rank_ - 1, shape.rank() - spatial_rank_);
  };
  if (chain_) {
    return {RegionOutput::Kind::kFloats, chain_->bind_output(binder, result_, layout_of(result_)),
            columns_};
  }
  const auto fits = [&](ValueId value) {
    return value == kNoValue || is_by_column(binder.shape(value));
  };
  if (!requantization_ || !fits(requantization_->scale) || !fits(requantization_->bias)) {
    return {
        RegionOutput::Kind::kSums, {binder.write(result_, layout_of(result_).strides)}, columns_};
  }
  const auto bind_rows = [&](ValueId value) {
    return value == kNoValue ? BoundRows()
                             : BoundRows{binder.read_row_major(value),
                                         {nullptr, 0, binder.shape(value).element_count() == 1}};
  };
  const ValueId output = requantization_->output;
  return {RegionOutput::Kind::kBytes,
          {.address = binder.write(output, layout_of(output).strides),
           .scale = bind_rows(requantization_->scale),
           .bias = bind_rows(requantization_->bias)},
          columns_,
          requantization_->quantization};
}

void IntegerTail::bind_rest(Binder& binder, const RegionOutput& output) const {
  if (chain_) {
    chain_->bind_links(binder, output.target.links);
  } else if (requantization_ && output.kind == RegionOutput::Kind::kSums) {
    for (const NodeId id : requantization_->nodes) {
      bind_definition(graph_, id, {&binder.shape(graph_.nodes[id].outputs[0]), 1}, binder);
    }
  }
}

}  // namespace samebit::cpu
