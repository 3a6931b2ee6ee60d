#include "diff/finding.h"

#include <algorithm>

#include "base/format.h"

namespace samebit::diagnose {

Finding make_finding(const Site& site, Cause cause, std::string detail) {
  const Graph& graph = *site.graph;
  Finding finding = {site.name(), qualified_op_type(*site.node), cause, std::move(detail)};
  const auto label = [&](const Node& node) {
    return message("{} ({})", Site{&graph, &node}.name(), qualified_op_type(node));
  };
  for (const ValueId input : site.node->reads()) {
    const GraphValue& value = graph.values[input];
    finding.producers.push_back(
        value.producer != kNoNode
            ? label(graph.nodes[value.producer])
            : message("{} ({})", value.name, value.constant ? "initializer" : "input"));
  }
  const auto is_output = [&](ValueId id) {
    return std::ranges::count(site.node->outputs, id) != 0;
  };
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.reads(), is_output)) {
      finding.consumers.push_back(label(node));
    }
  }
  for (const ValueId output : graph.outputs) {
    if (is_output(output)) {
      finding.consumers.push_back(graph.values[output].name + " (output)");
    }
  }
  return finding;
}

Finding shown_in(Finding finding, NodeId producer, const std::string& tensor, const Gap& gap) {
  finding.tensor = tensor;
  finding.shown_at = producer;
  finding.gap = gap;
  return finding;
}

}  // namespace samebit::diagnose
