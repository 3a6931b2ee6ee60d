#include "fuse/claimer.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/job.h"
#include "base/memory.h"
#include "base/pages.h"
#include "base/thread_team.h"

namespace samebit {

Claimer::Claimer(const GraphIndex& index, WeightCache& weights) : index_(index), weights_(weights) {
  for (NodeId id = 0; std::cmp_less(id, index.graph().nodes.size()); ++id) {
    is_free_.push_back(index.is_offered(id));
  }
}

std::optional<Claim> Claimer::claim_at(NodeId id, std::span<const Fusion> fusions) {
  // There is nothing to gain from packing empty weights, and their other axes may be of any length.
  const auto is_empty_weight = [&](ValueId input) {
    const Tensor* constant = index_.outline(input);
    return constant != nullptr && constant->rank() > 1 && constant->size() == 0;
  };
  if (!is_free(id) || std::ranges::any_of(node(id).inputs, is_empty_weight)) {
    return std::nullopt;
  }
  for (const Fusion& fusion : fusions) {
    if (std::optional<Claim> claim = fusion(*this, id)) {
      for (const NodeId taken : claim->nodes) {
        is_free_[taken] = false;
      }
      return claim;
    }
  }
  return std::nullopt;
}

std::vector<Claim> Claimer::offer(std::span<const Fusion> fusions) {
  std::vector<Claim> claims;
  for (NodeId id = 0; std::cmp_less(id, is_free_.size()); ++id) {
    check_stop();
    if (std::optional<Claim> claim = claim_at(id, fusions)) {
      claims.push_back(std::move(*claim));
    }
  }
  return claims;
}

std::vector<Claim> Claimer::try_among(const std::vector<NodeId>& nodes,
                                      std::span<const Fusion> fusions) {
  std::vector<bool> were_free = std::exchange(is_free_, std::vector<bool>(is_free_.size()));
  for (const NodeId id : nodes) {
    is_free_[id] = true;
  }
  std::vector<Claim> claims;
  for (const NodeId id : nodes) {
    if (is_free(id)) {
      std::optional<Claim> claim = claim_at(id, fusions);
      claims.push_back(claim ? std::move(*claim) : Claim{{id}});
    }
  }
  is_free_ = std::move(were_free);
  return claims;
}

// Much of the time goes to the system's clearing of pages. So each thread takes whole weights, into
// a region of its own, and no two wait for the same page.
void Claimer::pack_postponed(ThreadTeam& threads) {
  // A region may waste most of a huge page.
  constexpr std::size_t kBytesPerThread = std::size_t{4} << 20U;
  std::size_t bytes = 0;
  for (const Postponed& weights : postponed_) {
    bytes += weights.original.byte_size();
  }
  const auto team = std::clamp<std::size_t>(bytes / kBytesPerThread, 1, threads.size());
  std::atomic<std::size_t> taken = 0;
  std::mutex mutex;
  threads.for_each(static_cast<Index>(team), [&](Index /*task*/, int /*worker*/) {
    const WeightRegion region;
    for (std::size_t next = taken++; next < postponed_.size(); next = taken++) {
      check_stop();
      const Postponed work = std::move(postponed_[next]);
      work.pack(work.original);
      if (work.recovery) {
        const std::scoped_lock lock(mutex);
        replace(work.value, work.recovery);
      }
    }
  });
  postponed_.clear();
}

bool Claimer::makes_floats(NodeId id) const {
  return std::ranges::all_of(node(id).outputs, [&](ValueId output) {
    return output == kNoValue || index_.type(output) == ElementType::kFloat32;
  });
}

void Claimer::replace(ValueId value, Constant::Recovery recovery) const {
  Constant& constant = index_.holder(value);
  constant.allow_dropping(std::move(recovery));
  // Dropping each weight at once keeps a model from being in memory twice. One with more readers is
  // dropped when they have all been compiled.
  if (index_.readers(value).size() == 1) {
    constant.drop();
  }
}

bool Claimer::is(NodeId id, std::string_view op_type) const {
  return is_of_any_type(id, op_type) && makes_floats(id);
}

bool Claimer::is_of_any_type(NodeId id, std::string_view op_type) const {
  return is_free(id) && node(id).op_type == op_type && node(id).domain.empty();
}

std::optional<float> Claimer::scalar(ValueId value) const {
  const Tensor* outline = index_.outline(value);
  if (outline == nullptr || outline->type() != ElementType::kFloat32 || outline->size() != 1) {
    return std::nullopt;
  }
  return aligned(*index_.constant(value)).elements<float>()[0];
}

}  // namespace samebit
