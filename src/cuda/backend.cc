#include "cuda/backend.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "cuda/claimer.h"

namespace samebit::cuda {
namespace {

using Family = std::optional<Claim> (*)(Claimer&, NodeId);

/// No step here copes with an output that is left out, or with weights that are empty.
bool suits(const Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  return claimer.is_free(id) && node.output(0) != kNoValue &&
         std::ranges::none_of(node.inputs, [&](ValueId input) {
           const Tensor* constant = claimer.index().outline(input);
           return constant != nullptr && constant->rank() > 1 && constant->size() == 0;
         });
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const cpu::Kernels& kernels, std::shared_ptr<Gpu> gpu)
      : kernels_(kernels), gpu_(std::move(gpu)) {}

  std::vector<Claim> claim(const GraphIndex& index, ThreadTeam& threads) override {
    Claimer claimer(index, kernels_, weights_, *gpu_);
    std::vector<Claim> claims;
    const auto offer = [&](std::initializer_list<Family> families) {
      for (NodeId id = 0; std::cmp_less(id, index.graph().nodes.size()); ++id) {
        for (const Family family : families) {
          if (std::optional<Claim> claim =
                  suits(claimer, id) ? family(claimer, id) : std::nullopt) {
            claimer.take(*claim);
            claims.push_back(std::move(*claim));
          }
        }
      }
    };
    // The heavy steps go first, since they apply the elementwise nodes after them in registers.
    offer(
        {claim_matmul, claim_integer_product, claim_conv, claim_pool, claim_rows, claim_movement});
    offer({claim_chain, claim_numbers});
    cpu::claim_the_rest(claimer, threads, claims);
    return claims;
  }

  Device* device() override { return gpu_.get(); }

 private:
  const cpu::Kernels& kernels_;
  std::shared_ptr<Gpu> gpu_;
  cpu::WeightCache weights_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const cpu::Target& target, int device_id,
                                      std::uint64_t memory_limit) {
  return std::make_unique<CudaBackend>(target.kernels,
                                       std::make_shared<Gpu>(device_id, memory_limit));
}

}  // namespace samebit::cuda
