// What the cpu back end's steps have in common: base classes for those that start with one node.
#pragma once

#include <vector>

#include "cpu/elementwise/chain.h"
#include "cpu/fusions.h"
#include "plan/definition_step.h"

namespace samebit::cpu {

/// A step for the node `id`, whose operator must be an Op.
template <class Op = ops::Operator>
class NodeStep : public Step {
 public:
  NodeStep(const Claimer& claimer, const Kernels& kernels, NodeId id)
      : kernels_(kernels),
        graph_(claimer.index().graph()),
        id_(id),
        node_(claimer.node(id)),
        op_(*graph_.operator_as<Op>(id)) {}

 protected:
  ElementType type_of(ValueId value) const { return graph_.values[value].type.element; }

  /// For shapes that the step's kernel cannot take. The node's outputs must all have one shape.
  void bind_as_defined(Binder& binder) const {
    const std::vector<Shape> shapes(node_.outputs.size(), binder.shape(node_.outputs[0]));
    bind_definition(graph_, id_, shapes, binder);
  }

  const Kernels& kernels_;
  const LoweredGraph& graph_;
  NodeId id_;
  const Node& node_;
  const Op& op_;
};

/// A step for the one node in `nodes`, to which it appends the elementwise nodes of its tail.
template <class Op>
class StepWithTail : public NodeStep<Op> {
 public:
  StepWithTail(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes)
      : NodeStep<Op>(claimer, kernels, nodes[0]), tail_(claimer, kernels, nodes) {}

 protected:
  Chain tail_;
};

/// The address `count` elements further on. A null address stays null.
inline Address advanced(Address address, Index count, ElementType type = ElementType::kFloat32) {
  return {address.buffer, address.offset + count * static_cast<Index>(size_of(type))};
}

}  // namespace samebit::cpu
