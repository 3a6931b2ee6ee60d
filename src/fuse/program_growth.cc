// Finds the elementwise nodes that can be computed together with those before them.

#include <algorithm>

#include "fuse/program.h"

namespace samebit::cpu {
namespace {

/// The links of one node need up to two places for results of their own.
constexpr std::size_t kMostOpenValues = kMostOpenResults - 2;

// A value is open while it has readers that are not in the chain yet. Readers are taken in graph
// order, and the chain ends at the last node after which only that node's output was open.
void follow(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link>& links,
            std::size_t most, HasKernel has_kernel) {
  const GraphIndex& index = claimer.index();
  std::vector<ValueId> open = {claimer.node(nodes.back()).outputs[0]};
  std::size_t node_count = nodes.size();
  std::size_t link_count = links.size();
  // The caller, who is kNoNode, comes last among a value's readers, and never joins.
  const auto next_reader = [&](ValueId value) {
    const std::vector<NodeId>& readers = index.readers(value);
    return readers.empty() || readers.back() == kNoNode
               ? kNoNode
               : *std::ranges::upper_bound(readers, nodes.back());
  };
  while (open.size() <= kMostOpenValues && links.size() < most) {
    const NodeId next = next_reader(*std::ranges::min_element(open, {}, next_reader));
    const std::vector<Link> more = links_of(claimer, next);
    if (more.empty() || !std::ranges::all_of(more, has_kernel, &Link::operation)) {
      break;
    }
    nodes.push_back(next);
    links.insert(links.end(), more.begin(), more.end());
    std::erase_if(open, [&](ValueId value) { return index.readers(value).back() == next; });
    if (open.empty()) {
      node_count = nodes.size();
      link_count = links.size();
    }
    open.push_back(more.back().output);
  }
  nodes.resize(node_count);
  links.resize(link_count);
}

}  // namespace

std::vector<Link> follow_links(const Claimer& claimer, std::vector<NodeId>& nodes,
                               std::vector<Link> links, std::size_t most, HasKernel has_kernel) {
  const ValueId head = claimer.node(nodes.back()).outputs[0];
  follow(claimer, nodes, links, most, has_kernel);
  // The result of the heavier step counts as that of link -1.
  for (int index = 0; index < std::ssize(links); ++index) {
    for (Link::Operand* operand : {&links[index].first, &links[index].second}) {
      for (int source = index - 1; source >= -1 && operand->links_back == 0; --source) {
        if (operand->value == (source < 0 ? head : links[source].output)) {
          operand->links_back = index - source;
        }
      }
    }
  }
  return links;
}

}  // namespace samebit::cpu
