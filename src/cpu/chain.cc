// Finds the nodes of a chain, and is the step that is nothing but a chain.

#include "cpu/chain.h"

#include <algorithm>
#include <utility>

#include "ops/broadcast.h"

namespace samebit::cpu {
namespace {

/// Longer runs are cut into several chains, so that no search in one need be clever.
constexpr std::size_t kMostLinks = 48;

/// The links of one node need up to two places for results of their own.
constexpr std::size_t kMostOpenValues = Formula::kMostResults - 2;

class ChainStep final : public Step {
 public:
  explicit ChainStep(Chain chain) : chain_(std::move(chain)) {}
  void bind(Binder& binder) const override { chain_.bind_links(binder, 0); }

 private:
  Chain chain_;
};

}  // namespace

Chain::Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links)
    : kernels_(claimer.kernels()), links_(std::move(links)) {
  const ValueId head = claimer.node(nodes.back()).outputs[0];
  follow(claimer, nodes);
  // The result of the heavier step counts as that of link -1.
  for (int index = 0; index < std::ssize(links_); ++index) {
    for (Link::Operand* operand : {&links_[index].first, &links_[index].second}) {
      for (int source = index - 1; source >= -1 && operand->links_back == 0; --source) {
        if (operand->value == (source < 0 ? head : links_[source].output)) {
          operand->links_back = index - source;
        }
      }
    }
  }
}

// A value is open while it has readers that are not in the chain yet. Readers are taken in graph
// order, and the chain ends at the last node after which only that node's output was open.
void Chain::follow(const Claimer& claimer, std::vector<NodeId>& nodes) {
  const GraphIndex& index = claimer.index();
  std::vector<ValueId> open = {claimer.node(nodes.back()).outputs[0]};
  std::size_t node_count = nodes.size();
  std::size_t link_count = links_.size();
  // The caller, who is kNoNode, comes last among a value's readers, and never joins.
  const auto next_reader = [&](ValueId value) {
    const std::vector<NodeId>& readers = index.readers(value);
    return readers.empty() || readers.back() == kNoNode
               ? kNoNode
               : *std::ranges::upper_bound(readers, nodes.back());
  };
  while (open.size() <= kMostOpenValues && links_.size() < kMostLinks) {
    const NodeId next = next_reader(*std::ranges::min_element(open, {}, next_reader));
    const std::vector<Link> more = links_of(claimer, next);
    if (more.empty()) {
      break;
    }
    nodes.push_back(next);
    links_.insert(links_.end(), more.begin(), more.end());
    std::erase_if(open, [&](ValueId value) { return index.readers(value).back() == next; });
    if (open.empty()) {
      node_count = nodes.size();
      link_count = links_.size();
    }
    open.push_back(more.back().output);
  }
  nodes.resize(node_count);
  links_.resize(link_count);
}

std::size_t Chain::end_of_pass(Binder& binder, std::size_t first) const {
  const Shape shape = binder.shape(links_[first].output);
  std::size_t end = first + 1;
  while (end < links_.size() && binder.shape(links_[end].output) == shape) {
    ++end;
  }
  // This stops at the end of the first node, at the latest.
  for (std::size_t source = first; source + 1 < end; ++source) {
    if (is_read(links_, static_cast<Index>(source), end)) {
      --end;
      source = first - 1;
    }
  }
  return end;
}

Strides strides_under(Binder& binder, const Link::Operand& operand, const Shape& shape) {
  if (!operand.is_number() && !operand.is_by_channel) {
    return ops::broadcast_strides(binder.shape(operand.value), binder.strides(operand.value),
                                  shape);
  }
  Strides strides = Strides::filled(shape.rank(), 0);
  if (operand.is_by_channel && shape.rank() > 1) {
    strides[1] = 1;
  }
  return strides;
}

BoundRows read_operand(Binder& binder, const Link::Operand& operand) {
  if (operand.value == kNoValue) {
    return {{}, {operand.is_by_channel ? operand.numbers->data() : &operand.number}};
  }
  return {operand.is_by_channel ? binder.read_row_major(operand.value)
                                : binder.read(operand.value)};
}

std::optional<Claim> claim_chain(Claimer& claimer, NodeId id) {
  std::vector<Link> links = links_of(claimer, id);
  if (links.empty()) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<ChainStep>(Chain(claimer, claim.nodes, std::move(links)));
  return claim;
}

}  // namespace samebit::cpu
