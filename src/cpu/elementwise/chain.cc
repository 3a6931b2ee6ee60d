#include "cpu/elementwise/chain.h"
#include "cpu/fusions.h"

#include <utility>

namespace samebit::cpu {
namespace {

/// Longer runs are cut into several chains, so that linear searches through a program stay cheap.
constexpr ProgramLimits kLimits{.length = 48};

class ChainStep final : public Step {
 public:
  explicit ChainStep(Chain chain) : chain_(std::move(chain)) {}
  void bind(Binder& binder) const override { chain_.bind_rest(binder, 0); }

 private:
  Chain chain_;
};

}  // namespace

Chain::Chain(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes)
    : Chain(kernels, follow_tail(claimer, nodes, kLimits)) {}

std::optional<Rows> as_rows(const Shape& shape, const Strides& strides, const RowLayout& layout) {
  const Shape order = axes_by_falling_stride(shape, layout.strides);
  const std::optional<Strides> steps = reshape_strides(
      permuted(shape, order), permuted(strides, order), {layout.rows, layout.columns});
  if (!steps || (layout.columns > 1 && (*steps)[1] != 0 && (*steps)[1] != 1)) {
    return std::nullopt;
  }
  return Rows{nullptr, (*steps)[0], (*steps)[layout.columns > 1 ? 1 : 0] == 0};
}

BoundRows read_operand(Binder& binder, const Instruction::Operand& operand) {
  if (operand.value == kNoValue) {
    return {{}, {operand.is_by_channel ? operand.numbers->data() : &operand.number}};
  }
  return {operand.is_by_channel ? binder.read_row_major(operand.value)
                                : binder.read(operand.value)};
}

std::optional<Claim> claim_chain(Claimer& claimer, const Kernels& kernels, NodeId id) {
  Claim claim{{id}};
  Program program = follow_chain(claimer, claim.nodes, kLimits);
  if (program.empty()) {
    return std::nullopt;
  }
  claim.step = std::make_unique<ChainStep>(Chain(kernels, std::move(program)));
  return claim;
}

}  // namespace samebit::cpu
