// Fits the first links of a chain into the kernel before it: into its epilogue, and then into a
// formula that it applies to each part of its result.

#include <algorithm>
#include <cmath>

#include "cpu/elementwise/chain.h"

namespace samebit::cpu {
namespace {

/// The operand of a commutative link that is not the previous result, if just one of them is.
const Link::Operand* other_operand(const Link& link) {
  if ((link.first.links_back == 1) == (link.second.links_back == 1)) {
    return nullptr;
  }
  return link.first.links_back == 1 ? &link.second : &link.first;
}

/// Whether bind_rows() can show the operand in the layout.
bool has_rows(Binder& binder, const Link::Operand& operand, const Shape& shape,
              const RowLayout& layout) {
  return operand.is_number() || (!operand.is_by_channel && binder.shape(operand.value) == shape) ||
         as_rows(shape, strides_under(binder, operand, shape), layout);
}

BoundRows bind_rows(Binder& binder, const Link::Operand& operand, const Shape& shape,
                    const RowLayout& layout) {
  if (operand.is_number()) {
    return {{}, {&operand.number, 0, true}};
  }
  if (const std::optional<Rows> rows =
          as_rows(shape, strides_under(binder, operand, shape), layout)) {
    const BoundRows found = read_operand(binder, operand);
    return {found.address, {found.rows.data, rows->stride, rows->repeats}};
  }
  return {binder.read(operand.value, layout.strides), {nullptr, layout.columns, false}};
}

}  // namespace

BoundOutput Chain::bind_epilogue(Binder& binder, ValueId result, const RowLayout& layout,
                                 const float* bias) const {
  BoundOutput output;
  output.bias.rows.data = bias;
  output.clamp.low = -INFINITY;
  output.clamp.high = INFINITY;
  const Shape shape = binder.shape(result);

  // The next link's other operand, if the link is this operation, keeps the shape, and is the last
  // to read the result so far.
  const auto next = [&](Elementwise operation) -> const Link::Operand* {
    const std::size_t index = output.links;
    const bool fits = index < links_.size() && links_[index].operation == operation &&
                      binder.shape(links_[index].output) == shape &&
                      !is_read(links_, static_cast<Index>(index) - 1, index + 1);
    return fits ? other_operand(links_[index]) : nullptr;
  };
  const auto absorb_rows = [&](Elementwise operation, BoundRows& target) {
    const Link::Operand* operand = next(operation);
    if (operand != nullptr && has_rows(binder, *operand, shape, layout)) {
      target = bind_rows(binder, *operand, shape, layout);
      ++output.links;
    }
  };
  const auto absorb_bound = [&](Elementwise operation, float& target) {
    const Link::Operand* operand = next(operation);
    if (operand != nullptr && operand->is_number() && is_clamp_bound(operand->number) &&
        operand->number >= output.clamp.low) {
      output.clamp.clamps = true;
      target = operand->number;
      ++output.links;
    }
  };
  if (bias == nullptr) {
    absorb_rows(Elementwise::kMul, output.scale);
    absorb_rows(Elementwise::kAdd, output.bias);
  }
  absorb_rows(Elementwise::kAdd, output.addend);
  absorb_bound(Elementwise::kMax, output.clamp.low);
  absorb_bound(Elementwise::kMin, output.clamp.high);
  return output;
}

BoundOutput Chain::bind_output(Binder& binder, ValueId result, const RowLayout& layout,
                               const float* bias) const {
  BoundOutput output = bind_epilogue(binder, result, layout, bias);
  output.address =
      binder.write(output.links == 0 ? result : links_[output.links - 1].output, layout.strides);
  return output;
}

FusedOutput Chain::bind_fused_output(Binder& binder, ValueId result,
                                     const RowLayout& layout) const {
  return bind_formula(binder, result, layout, {bind_epilogue(binder, result, layout, nullptr)});
}

FusedOutput Chain::bind_plain_output(Binder& binder, ValueId result,
                                     const RowLayout& layout) const {
  return bind_formula(binder, result, layout, {});
}

FusedOutput Chain::bind_formula(Binder& binder, ValueId result, const RowLayout& layout,
                                FusedOutput output) const {
  const Shape shape = binder.shape(result);
  const std::span rest = std::span(links_).subspan(output.links);
  const auto fits = [&](const Link::Operand& operand) {
    return operand.links_back != 0 || has_rows(binder, operand, shape, layout);
  };
  if (!rest.empty() && binder.shape(links_.back().output) == shape &&
      std::ranges::all_of(
          rest, [&](const Link& link) { return fits(link.first) && fits(link.second); })) {
    output.rest = Formula(rest, true, [&](const Link::Operand& operand) {
      output.tensors.push_back(bind_rows(binder, operand, shape, layout));
      return output.tensors.size() - 1;
    });
    output.stride = layout.columns;
    output.links = links_.size();
  }
  output.address =
      binder.write(output.links == 0 ? result : links_[output.links - 1].output, layout.strides);
  return output;
}

void FusedOutput::complete(const Kernels& kernels, const Frame& frame, const Region& region) const {
  if (rest.size() == 0) {
    return;
  }
  const auto tensor = [&](std::size_t index) {
    return shifted(tensors[index].in(frame), region.row, region.column);
  };
  rest.apply(kernels, tensor, region.rows, region.columns,
             frame.at<float>(address) + region.row * stride + region.column, stride);
}

}  // namespace samebit::cpu
