#include "lower/parts.h"

#include <utility>

#include "ops/core/registry.h"

namespace samebit {

void append_node(LoweredGraph& graph, Node node, Operation operation) {
  for (const ValueId output : node.outputs) {
    if (output != kNoValue) {
      graph.values[output].producer = static_cast<NodeId>(graph.nodes.size());
    }
  }
  graph.nodes.push_back(std::move(node));
  graph.operations.push_back(std::move(operation));
}

void append_parts(LoweredGraph& graph, const ops::Registry& registry, const Node& whole,
                  std::vector<ops::PartBuilder::Part> parts) {
  for (auto& [node, create] : parts) {
    const ops::Registry::Entry* entry = registry.find(node);
    if (create == nullptr && (entry == nullptr || entry->create == nullptr)) {
      fail(ErrorCode::kUnsupported, "it needs the unknown operator {}", quote(node.op_type));
    }
    const std::vector<Type> types = graph.types_of(node.inputs);
    const auto no_subgraphs = &refuse_subgraph;
    ops::Setup setup(node, types, types, no_subgraphs);
    Operation operation{create == nullptr ? entry->create(setup) : create(setup)};
    setup.check_complete();
    operation.traits = setup.traits();
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      graph.values[node.outputs[index]].type = setup.output_types()[index];
    }
    node.source = whole.source;
    node.part_of = whole.part_of.empty() ? qualified_op_type(whole) : whole.part_of;
    append_node(graph, std::move(node), std::move(operation));
  }
}

ops::SubgraphInfo refuse_subgraph(std::string_view name, std::span<const Type> /*input_types*/) {
  fail(ErrorCode::kUnsupported, "attribute {} cannot be a subgraph here", quote(name));
}

}  // namespace samebit
