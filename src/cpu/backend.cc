#include "cpu/backend.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/job.h"
#include "fuse/claimer.h"

namespace samebit::cpu {
namespace {

using Family = std::optional<Claim> (*)(Claimer&, NodeId);

/// There is nothing to gain from packing those, and their other dimensions may be of any size.
bool has_empty_weights(const GraphIndex& index, NodeId id) {
  return std::ranges::any_of(index.graph().nodes[id].inputs, [&](ValueId input) {
    const Tensor* constant = index.outline(input);
    return constant != nullptr && constant->rank() > 1 && constant->size() == 0;
  });
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Kernels& kernels) : kernels_(kernels) {}

  std::vector<Claim> claim(const GraphIndex& index, ThreadTeam& threads) override {
    Claimer claimer(index, kernels_, weights_);
    std::vector<Claim> claims;
    claim_the_rest(claimer, threads, claims);
    return claims;
  }

 private:
  const Kernels& kernels_;
  WeightCache weights_;
};

void offer(Claimer& claimer, std::initializer_list<Family> families, std::vector<Claim>& claims) {
  for (NodeId id = 0; std::cmp_less(id, claimer.index().graph().nodes.size()); ++id) {
    check_stop();
    if (has_empty_weights(claimer.index(), id)) {
      continue;
    }
    for (const Family family : families) {
      if (std::optional<Claim> claim = claimer.is_free(id) ? family(claimer, id) : std::nullopt) {
        claimer.take(*claim);
        claims.push_back(std::move(*claim));
      }
    }
  }
}

}  // namespace

void claim_the_rest(Claimer& claimer, ThreadTeam& threads, std::vector<Claim>& claims) {
  // Patterns of several heavy nodes go before the steps for their parts.
  offer(claimer, {claim_attention}, claims);
  // The heavy steps go next, since they apply the elementwise nodes after them in registers.
  offer(claimer,
        {claim_matmul, claim_quantized, claim_signal_conv, claim_conv, claim_conv_transpose,
         claim_resize, claim_pool, claim_recurrent, claim_softmax, claim_normalization,
         claim_reduction, claim_blockwise, claim_movement, claim_half_cast},
        claims);
  offer(claimer, {claim_chain}, claims);
  claimer.pack_postponed(threads);
}

std::unique_ptr<Backend> make_backend(const Target& target) {
  return std::make_unique<CpuBackend>(target.kernels);
}

}  // namespace samebit::cpu
