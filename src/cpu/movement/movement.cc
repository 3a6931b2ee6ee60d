// Concat, Pad and the Gather of one slice. Unlike their definitions, these steps read their inputs
// in any layout, and keep an image channels-last.

#include <utility>
#include <vector>

#include "base/memory.h"
#include "cpu/fusions.h"
#include "ops/core/axes.h"
#include "ops/core/slices.h"
#include "ops/indexing/gather.h"
#include "ops/movement/concat.h"
#include "ops/movement/pad.h"
#include "plan/definition_step.h"

namespace samebit::cpu {
namespace {

/// Whether the channels are the fastest axis, and would not be in row-major order.
bool is_channels_last(const Shape& shape, const Strides& strides) {
  return shape.rank() > 2 && shape[1] > 1 && strides[1] == 1 &&
         shape.slice(2, shape.rank()).element_count() > 1;
}

/// Channels-last strides for `shape` if most of the inputs' elements lie so, and else row-major.
Strides prevailing_layout(Binder& binder, std::span<const ValueId> inputs, const Shape& shape) {
  Index lead = 0;
  for (const ValueId input : inputs) {
    if (const Index size = binder.shape(input).element_count(); size > 0) {
      lead += is_channels_last(binder.shape(input), binder.strides(input)) ? size : -size;
    }
  }
  return lead > 0 ? channels_last_strides(shape) : row_major_strides(shape);
}

Address advanced(Address address, ElementType type, Index count) {
  address.offset += count * static_cast<Index>(size_of(type));
  return address;
}

struct Part {
  Shape shape;
  Address source;
  Strides source_strides;
  Address target;
};

void emit_copies(Binder& binder, const char* name, ElementType type, std::vector<Part> parts,
                 const Strides& target_strides) {
  binder.emit(name, 0, [=, parts = std::move(parts)](const Frame& frame) {
    for (const Part& part : parts) {
      copy_strided(type, part.shape, frame.at<std::byte>(part.source), part.source_strides,
                   frame.at<std::byte>(part.target), target_strides, frame.threads);
    }
  });
}

class ConcatStep final : public Step {
 public:
  ConcatStep(const Node& node, ElementType type, const ops::Concat& concat)
      : node_(node), type_(type), concat_(concat) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.outputs[0]);
    const std::size_t axis = concat_.axis_of(shape);
    const Strides strides = prevailing_layout(binder, node_.inputs, shape);
    Address target = binder.write(node_.outputs[0], strides);
    std::vector<Part> parts;
    for (const ValueId input : node_.inputs) {
      if (const Shape& part = binder.shape(input); part.element_count() > 0) {
        parts.push_back({part, binder.read(input), binder.strides(input), target});
        target = advanced(target, type_, part[axis] * strides[axis]);
      }
    }
    emit_copies(binder, "concat", type_, std::move(parts), strides);
  }

 private:
  const Node& node_;
  ElementType type_;
  const ops::Concat& concat_;
};

class PadStep final : public Step {
 public:
  PadStep(const Node& node, ElementType type, const ops::Pad& pad)
      : node_(node), type_(type), pad_(pad) {}

  void bind(Binder& binder) const override {
    const ValueId data = node_.inputs[ops::Pad::kData];
    const ValueId value = node_.input(ops::Pad::kConstantValue);
    const Strides strides =
        prevailing_layout(binder, std::span(&data, 1), binder.shape(node_.outputs[0]));
    std::vector<ops::Pad::Copy> copies =
        pad_.copies(binder.shape(data), *binder.argument(node_.inputs[ops::Pad::kPads]),
                    binder.argument(node_.input(ops::Pad::kAxes)), binder.strides(data), strides);
    const Address input = binder.read(data);
    const Address constant = value == kNoValue ? Address() : binder.read(value);
    const Address output = binder.write(node_.outputs[0], strides);
    binder.emit("pad", 0, [=, type = type_, copies = std::move(copies)](const Frame& frame) {
      ops::Pad::write(copies, type, frame.at<std::byte>(input), frame.at<std::byte>(constant),
                      frame.at<std::byte>(output), frame.threads);
    });
  }

 private:
  const Node& node_;
  ElementType type_;
  const ops::Pad& pad_;
};

/// Gather with a constant scalar for its indices, which is how exporters write `x[:, 0]`.
class OneSliceStep final : public Step {
 public:
  OneSliceStep(const LoweredGraph& graph, NodeId id, Index index)
      : graph_(graph), id_(id), index_(index) {}

  void bind(Binder& binder) const override {
    const ValueId data = graph_.nodes[id_].inputs[0];
    const ValueId result = graph_.nodes[id_].outputs[0];
    const Shape& shape = binder.shape(result);
    const std::size_t axis = graph_.operator_as<ops::Gathering>(id_)->axis_of(binder.shape(data));
    const Index length = binder.shape(data)[axis];
    if (index_ < -length || index_ >= length) {
      bind_definition(graph_, id_, {&shape, 1}, binder);  // Which reports the fault.
      return;
    }
    const ElementType type = graph_.values[data].type.element;
    const Strides& strides = binder.strides(data);
    const Index offset = (index_ < 0 ? index_ + length : index_) * strides[axis];
    const Part slice{shape, advanced(binder.read(data), type, offset),
                     ops::without_axis(strides, axis), binder.write_row_major(result)};
    emit_copies(binder, "one slice", type, {slice}, row_major_strides(shape));
  }

 private:
  const LoweredGraph& graph_;
  NodeId id_;
  Index index_;
};

std::unique_ptr<const Step> movement_step(const GraphIndex& index, NodeId id) {
  const LoweredGraph& graph = index.graph();
  const Node& node = index.node(id);
  if (const auto* concat = graph.operator_as<ops::Concat>(id)) {
    return std::make_unique<ConcatStep>(node, index.type(node.inputs[0]), *concat);
  }
  if (const auto* pad = graph.operator_as<ops::Pad>(id)) {
    return std::make_unique<PadStep>(node, index.type(node.inputs[0]), *pad);
  }
  if (node.op_type == "Gather" && graph.operator_as<ops::Gathering>(id) != nullptr) {
    if (const Tensor* place = index.constant(node.inputs[1]);
        place != nullptr && place->rank() == 0) {
      return std::make_unique<OneSliceStep>(graph, id, ops::to_integers(aligned(*place))[0]);
    }
  }
  return nullptr;
}

}  // namespace

std::optional<Claim> claim_movement(Claimer& claimer, const Kernels& /*kernels*/, NodeId id) {
  if (std::unique_ptr<const Step> step = movement_step(claimer.index(), id)) {
    return Claim{{id}, std::move(step)};
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
