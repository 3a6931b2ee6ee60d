#include "cuda/fusions.h"

#include <initializer_list>

#include "cuda/step.h"

namespace samebit::cuda {
namespace {

std::vector<Fusion> on_gpu(Gpu& gpu, std::initializer_list<GpuFusion*> fusions) {
  std::vector<Fusion> bound;
  for (GpuFusion* fusion : fusions) {
    bound.emplace_back([fusion, &gpu](Claimer& claimer, NodeId id) {
      // No step here copes with a first output that is left out.
      return claimer.node(id).output(0) == kNoValue ? std::nullopt : fusion(claimer, gpu, id);
    });
  }
  return bound;
}

}  // namespace

FusionTable fusion_table(int device_id, std::uint64_t memory_limit) {
  const auto gpu = std::make_shared<Gpu>(device_id, memory_limit);
  // Heavy nodes go first, since they take the elementwise nodes after them as their tails.
  return {{on_gpu(*gpu, {claim_matmul, claim_integer_product, claim_conv, claim_pool, claim_rows,
                         claim_movement}),
           on_gpu(*gpu, {claim_chain, claim_numbers})},
          gpu};
}

}  // namespace samebit::cuda
