// Concat, Pad and the Gather of one slice. Unlike their definitions, these steps read their inputs
// in any layout, and keep an image channels-last.

#include <utility>
#include <vector>

#include "base/memory.h"
#include "cpu/step.h"
#include "ops/core/axes.h"
#include "ops/core/slices.h"
#include "ops/indexing/gather.h"
#include "ops/movement/concat.h"
#include "ops/movement/pad.h"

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

struct Copy {
  Shape shape;
  Address source;
  Strides source_strides;
  Address target;
};

void emit_copies(Binder& binder, const char* name, ElementType type, std::vector<Copy> copies,
                 const Strides& target_strides) {
  binder.emit(name, 0, [=, copies = std::move(copies)](const Frame& frame) {
    for (const Copy& copy : copies) {
      copy_strided(type, copy.shape, frame.at<std::byte>(copy.source), copy.source_strides,
                   frame.at<std::byte>(copy.target), target_strides, frame.threads);
    }
  });
}

class ConcatStep final : public NodeStep<ops::Concat> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.outputs[0]);
    const std::size_t axis = op_.axis_of(shape);
    const Strides strides = prevailing_layout(binder, node_.inputs, shape);
    Address target = binder.write(node_.outputs[0], strides);
    std::vector<Copy> copies;
    for (const ValueId input : node_.inputs) {
      if (const Shape& part = binder.shape(input); part.element_count() > 0) {
        copies.push_back({part, binder.read(input), binder.strides(input), target});
        target = advanced(target, part[axis] * strides[axis], type_of(input));
      }
    }
    emit_copies(binder, "concat", type_of(node_.inputs[0]), std::move(copies), strides);
  }
};

class PadStep final : public NodeStep<ops::Pad> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const ValueId data = node_.inputs[ops::Pad::kData];
    const ValueId value = node_.input(ops::Pad::kConstantValue);
    const ElementType type = type_of(data);
    const Strides strides =
        prevailing_layout(binder, std::span(&data, 1), binder.shape(node_.outputs[0]));
    std::vector<ops::Pad::Copy> copies =
        op_.copies(binder.shape(data), *binder.argument(node_.inputs[ops::Pad::kPads]),
                   binder.argument(node_.input(ops::Pad::kAxes)), binder.strides(data), strides);
    const Address input = binder.read(data);
    const Address constant = value == kNoValue ? Address() : binder.read(value);
    const Address output = binder.write(node_.outputs[0], strides);
    binder.emit("pad", 0, [=, copies = std::move(copies)](const Frame& frame) {
      ops::Pad::write(copies, type, frame.at<std::byte>(input), frame.at<std::byte>(constant),
                      frame.at<std::byte>(output), frame.threads);
    });
  }
};

/// Gather with a constant scalar for its indices, which is how exporters write `x[:, 0]`.
class OneSliceStep final : public NodeStep<ops::Gathering> {
 public:
  OneSliceStep(const Claimer& claimer, const Kernels& kernels, NodeId id, Index index)
      : NodeStep(claimer, kernels, id), index_(index) {}

  void bind(Binder& binder) const override {
    const ValueId data = node_.inputs[0];
    const ValueId result = node_.outputs[0];
    const Shape& shape = binder.shape(result);
    const std::size_t axis = op_.axis_of(binder.shape(data));
    const Index length = binder.shape(data)[axis];
    if (index_ < -length || index_ >= length) {
      bind_as_defined(binder);  // Which reports the fault.
      return;
    }
    const ElementType type = type_of(data);
    const Strides& strides = binder.strides(data);
    const Index offset = (index_ < 0 ? index_ + length : index_) * strides[axis];
    const Copy slice{shape, advanced(binder.read(data), offset, type),
                     ops::without_axis(strides, axis), binder.write_row_major(result)};
    emit_copies(binder, "one slice", type, {slice}, row_major_strides(shape));
  }

 private:
  Index index_;
};

}  // namespace

std::optional<Claim> claim_movement(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const LoweredGraph& graph = claimer.index().graph();
  const Node& node = claimer.node(id);
  if (graph.operator_as<ops::Concat>(id) != nullptr) {
    return Claim{{id}, std::make_unique<ConcatStep>(claimer, kernels, id)};
  }
  if (graph.operator_as<ops::Pad>(id) != nullptr) {
    return Claim{{id}, std::make_unique<PadStep>(claimer, kernels, id)};
  }
  if (node.op_type == "Gather" && graph.operator_as<ops::Gathering>(id) != nullptr) {
    if (const Tensor* place = claimer.index().constant(node.inputs[1]);
        place != nullptr && place->rank() == 0) {
      const Index index = ops::to_integers(aligned(*place))[0];
      return Claim{{id}, std::make_unique<OneSliceStep>(claimer, kernels, id, index)};
    }
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
