#include "cpu/claimer.h"

#include <algorithm>
#include <atomic>

#include "base/file.h"
#include "base/job.h"
#include "base/memory.h"
#include "base/pages.h"
#include "base/thread_pool.h"

namespace samebit::cpu {

void Claimer::take(const Claim& claim) {
  for (const NodeId id : claim.nodes) {
    taken_[id] = true;
  }
}

// Much of the time goes to the system's clearing of pages. So each thread takes whole weights, into
// a region of its own, and no two wait for the same page.
void Claimer::pack_postponed(ThreadPool& threads) {
  // A region may waste most of a huge page.
  constexpr std::size_t kBytesPerThread = std::size_t{4} << 20U;
  std::size_t bytes = 0;
  for (const Postponed& weights : postponed_) {
    bytes += index_.constant(weights.first)->byte_size();
  }
  const auto team = std::clamp<std::size_t>(bytes / kBytesPerThread, 1, threads.size());
  std::atomic<std::size_t> taken = 0;
  threads.for_each(static_cast<Index>(team), [&](Index /*task*/, int /*worker*/) {
    const WeightRegion region;
    for (std::size_t next = taken++; next < postponed_.size(); next = taken++) {
      check_stop();
      postponed_[next].pack();
      release(postponed_[next].first);
      release(postponed_[next].second);
    }
  });
  postponed_.clear();
}

bool Claimer::makes_floats(NodeId id) const {
  return std::ranges::all_of(node(id).outputs, [&](ValueId output) {
    return output == kNoValue || index_.type(output) == ElementType::kFloat32;
  });
}

void Claimer::release(ValueId value) const {
  if (const Tensor* constant = index_.constant(value)) {
    release_mapped_pages(constant->data(), constant->byte_size());
  }
}

bool Claimer::is(NodeId id, std::string_view op_type) const {
  return is_free(id) && node(id).op_type == op_type && node(id).domain.empty() && makes_floats(id);
}

std::optional<float> Claimer::scalar(ValueId value) const {
  const Tensor* constant = index_.constant(value);
  if (constant == nullptr || constant->type() != ElementType::kFloat32 || constant->size() != 1) {
    return std::nullopt;
  }
  return aligned(*constant).elements<float>()[0];
}

}  // namespace samebit::cpu
