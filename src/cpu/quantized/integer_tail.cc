#include "cpu/quantized/integer_tail.h"

#include <algorithm>

#include "base/memory.h"
#include "plan/definition_step.h"

namespace samebit::cpu {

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

IntegerTail::IntegerTail(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes,
                         Index columns, std::size_t spatial_rank)
    : graph_(claimer.index().graph()),
      columns_(columns),
      spatial_rank_(spatial_rank),
      integer_bias_(columns + kMostVectorBytes / sizeof(std::int32_t)),
      found_(match_integer_tail(claimer, nodes.back(), [&](const Claimer&, ValueId value) {
        const Tensor* bias = claimer.index().outline(value);
        return bias != nullptr && is_by_column(bias->shape());
      })) {
  nodes = found_.nodes;
  if (found_.integer_bias != kNoValue) {
    const Tensor bias = aligned(*claimer.index().constant(found_.integer_bias));
    for (Index column = 0; column < columns_; ++column) {
      integer_bias_[column] = bias.elements<std::int32_t>()[column % bias.size()];
    }
  }
  if (found_.floats != kNoValue && !found_.quantization) {
    chain_.emplace(claimer, kernels, nodes);
  }
}

bool IntegerTail::is_by_column(const Shape& shape) const {
  return shape.element_count() == 1 ||
         (shape.element_count() == columns_ && shape.rank() > spatial_rank_ &&
          shape[shape.rank() - spatial_rank_ - 1] == columns_);
}

RegionOutput IntegerTail::bind_output(Binder& binder) const {
  // An operand by column can add leading axes of length one, which move no element.
  const auto layout_of = [&](ValueId value) {
    const Shape& shape = binder.shape(value);
    return rows_along(shape, shape.rank() - spatial_rank_ - 1, shape.rank() - spatial_rank_);
  };
  if (chain_) {
    return {RegionOutput::Kind::kFloats,
            chain_->bind_fused_output(binder, found_.floats, layout_of(found_.floats)), columns_};
  }
  RegionOutput output{.kind = RegionOutput::Kind::kSums, .columns = columns_};
  ValueId stored = found_.sums;
  const auto fits = [&](ValueId value) {
    return value == kNoValue || is_by_column(binder.shape(value));
  };
  const auto bind_rows = [&](ValueId value) {
    return value == kNoValue ? BoundRows()
                             : BoundRows{binder.read_row_major(value),
                                         {nullptr, 0, binder.shape(value).element_count() == 1}};
  };
  if (found_.quantization && fits(found_.scale) && fits(found_.bias)) {
    stored = found_.quantization->bytes;
    output.kind = RegionOutput::Kind::kBytes;
    output.target.scale = bind_rows(found_.scale);
    output.target.bias = bind_rows(found_.bias);
    output.quantization = quantization_for_kernel(*found_.quantization);
  }
  output.target.address = binder.write(stored, layout_of(stored).strides);
  return output;
}

void IntegerTail::bind_rest(Binder& binder, const RegionOutput& output) const {
  if (chain_) {
    chain_->bind_rest(binder, output.target.applied_instructions);
  } else if (output.kind == RegionOutput::Kind::kSums) {
    // A scale or a bias that is not by column leaves the nodes after the sums to their definitions.
    for (const NodeId id : found_.nodes) {
      if (id > graph_.values[found_.sums].producer) {
        bind_definition(graph_, id, {&binder.shape(graph_.nodes[id].outputs[0]), 1}, binder);
      }
    }
  }
}

}  // namespace samebit::cpu
