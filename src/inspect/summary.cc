#include "inspect/summary.h"

#include "base/bends.h"
#include "base/memory.h"
#include "formats/elements.h"
#include "lower/lower.h"
#include "runtime/environment.h"
#include "runtime/shape_probe.h"
#include "samebit/error.h"

namespace samebit::diagnose {
namespace {

void count_weights(const Tensor& tensor, GraphSummary& summary) {
  summary.weights += tensor.size();
  if (tensor.type() == ElementType::kString) {
    for (const std::string& text : tensor.elements<std::string>()) {
      summary.weight_bytes += std::ssize(text);
    }
  } else {
    summary.weight_bytes +=
        divide_rounding_up<std::int64_t>(tensor.size() * formats::bit_width(tensor.type()), 8);
  }
}

void count_parts(const Graph& graph, GraphSummary& summary) {
  for (const GraphValue& value : graph.values) {
    if (value.constant) {
      count_weights(*value.constant, summary);
    }
  }
  for (const Node& node : graph.nodes) {
    ++summary.nodes;
    ++summary.operators[qualified_op_type(node)];
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
        count_weights(*tensor, summary);
      } else if (const auto* subgraph = std::get_if<Subgraph>(&attribute)) {
        count_parts(**subgraph, summary);
      }
    }
  }
}

}  // namespace

GraphSummary summarize(const Graph& graph) {
  GraphSummary summary = {.unknown_operators =
                              unknown_operators(graph, Environment::shared()->registry)};
  count_parts(graph, summary);
  try {
    const LoweredGraph lowered = lower(graph, Environment::shared()->registry);
    if (BendLog::current() != nullptr) {
      note_bent_shapes(lowered);
    }
  } catch (const Error& error) {
    summary.obstacle = error.what();
  }
  return summary;
}

}  // namespace samebit::diagnose
