// Finds the nodes of a chain, and is the step that is nothing but a chain.

#include "cpu/elementwise/chain.h"

#include <algorithm>
#include <utility>

#include "ops/core/broadcast.h"

namespace samebit::cpu {
namespace {

/// Longer runs are cut into several chains, so that no search in one need be clever.
constexpr std::size_t kMostLinks = 48;

class ChainStep final : public Step {
 public:
  explicit ChainStep(Chain chain) : chain_(std::move(chain)) {}
  void bind(Binder& binder) const override { chain_.bind_links(binder, 0); }

 private:
  Chain chain_;
};

}  // namespace

Chain::Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links)
    : kernels_(claimer.kernels()),
      links_(follow_links(claimer, nodes, std::move(links), kMostLinks,
                          [](Elementwise) { return true; })) {}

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
