// Which nodes can be part of a chain, and the step that is nothing but a chain.

#include <array>
#include <utility>

#include "cpu/chain.h"
#include "ops/elementwise.h"

namespace samebit::cpu {
namespace {

struct Direct {
  std::string_view op_type;
  std::size_t inputs;
  Elementwise operation;
};

constexpr std::array kDirect = {
    Direct{"Add", 2, Elementwise::kAdd},         Direct{"Sub", 2, Elementwise::kSub},
    Direct{"Mul", 2, Elementwise::kMul},         Direct{"Div", 2, Elementwise::kDiv},
    Direct{"Min", 2, Elementwise::kMin},         Direct{"Max", 2, Elementwise::kMax},
    Direct{"Sqrt", 1, Elementwise::kSqrt},       Direct{"Neg", 1, Elementwise::kNeg},
    Direct{"Abs", 1, Elementwise::kAbs},         Direct{"Exp", 1, Elementwise::kExp},
    Direct{"Erf", 1, Elementwise::kErf},         Direct{"Tanh", 1, Elementwise::kTanh},
    Direct{"Sigmoid", 1, Elementwise::kSigmoid},
};

std::vector<Link> clip_links(const Claimer& claimer, const Node& node) {
  std::vector<Link> links;
  for (const auto& [input, operation] :
       {std::pair(1, Elementwise::kMax), std::pair(2, Elementwise::kMin)}) {
    if (node.input(input) == kNoValue) {
      continue;
    }
    const std::optional<float> bound = claimer.scalar(node.input(input));
    if (!bound) {
      return {};
    }
    links.push_back({operation,
                     {links.empty() ? node.inputs[0] : node.outputs[0]},
                     {kNoValue, *bound},
                     node.outputs[0]});
  }
  return links;
}

class ChainStep final : public Step {
 public:
  explicit ChainStep(Chain chain) : chain_(std::move(chain)) {}
  void bind(Binder& binder) const override { chain_.bind_links(binder, 0); }

 private:
  Chain chain_;
};

}  // namespace

std::vector<Link> links_of(const Claimer& claimer, NodeId id) {
  if (!claimer.is_free(id)) {
    return {};
  }
  const Node& node = claimer.node(id);
  const Link::Operand x{node.input(0)};
  const ValueId output = node.output(0);
  if (claimer.is(id, "Cast") && claimer.index().type(x.value) == ElementType::kInt32) {
    return {{Elementwise::kCastFromInt32, x, {}, output}};
  }
  const auto* binary = claimer.float_operator<ops::Broadcasting>(id);
  if (binary != nullptr && binary->aligns_at_axis()) {
    return {};
  }
  for (const Direct& direct : kDirect) {
    if (node.inputs.size() == direct.inputs && claimer.is(id, direct.op_type)) {
      return {{direct.operation, x, {node.input(1)}, output}};
    }
  }
  if (claimer.is(id, "Relu")) {
    return {{Elementwise::kMax, x, {kNoValue, 0}, output}};
  }
  if (claimer.is(id, "Reciprocal")) {
    return {{Elementwise::kDiv, {kNoValue, 1}, x, output}};
  }
  if (claimer.is(id, "Pow") && claimer.scalar(node.input(1)) == 2.0F) {
    return {{Elementwise::kMul, x, x, output}};
  }
  return claimer.is(id, "Clip") ? clip_links(claimer, node) : std::vector<Link>();
}

Chain::Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links)
    : kernels_(claimer.kernels()), links_(std::move(links)) {
  while (true) {
    const NodeId next = claimer.index().sole_reader(claimer.node(nodes.back()).outputs[0]);
    const std::vector<Link> more = links_of(claimer, next);
    if (more.empty()) {
      return;
    }
    nodes.push_back(next);
    links_.insert(links_.end(), more.begin(), more.end());
  }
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
