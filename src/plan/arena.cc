#include "plan/arena.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <limits>
#include <memory_resource>
#include <numeric>
#include <queue>
#include <utility>

#include "base/format.h"
#include "base/memory.h"

namespace samebit {
namespace {

/// The free parts of an unbounded address space.
class Gaps {
 public:
  /// Takes from the lowest gap that fits, so that low addresses are reused and stay cached.
  std::size_t take(std::size_t size) {
    const auto fits = [&](const auto& gap) { return gap.second - gap.first >= size; };
    auto gap = ends_.begin();
    for (int tried = 1; gap != ends_.end() && !fits(*gap); ++tried) {
      gap = tried == kMostTries ? std::prev(ends_.end()) : std::next(gap);
    }
    if (gap == ends_.end()) {
      fail(ErrorCode::kOutOfMemory, "the intermediate tensors do not fit in the address space");
    }
    const auto [begin, end] = *gap;
    ends_.erase(gap);
    if (begin + size < end) {
      ends_[begin + size] = end;
    }
    return begin;
  }

  void give_back(std::size_t begin, std::size_t size) {
    std::size_t end = begin + size;
    if (const auto after = ends_.find(end); after != ends_.end()) {
      end = after->second;
      ends_.erase(after);
    }
    const auto next = ends_.lower_bound(begin);
    const bool extends = next != ends_.begin() && std::prev(next)->second == begin;
    ends_[extends ? std::prev(next)->first : begin] = end;
  }

 private:
  /// take() then skips to the last gap, or a graph that leaves many would take quadratic time.
  static constexpr int kMostTries = 64;

  std::pmr::monotonic_buffer_resource memory_;
  /// Each gap's end, by its beginning.
  std::pmr::map<std::size_t, std::size_t> ends_{{{0, std::numeric_limits<std::size_t>::max()}},
                                                &memory_};
};

}  // namespace

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers) {
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  const auto first_use = [&](std::size_t index) { return buffers[index].first; };
  if (!std::ranges::is_sorted(order, {}, first_use)) {
    std::ranges::stable_sort(order, {}, first_use);
  }
  const auto size_of_buffer = [&](std::size_t index) {
    return round_up(buffers[index].size, kAlignment);
  };

  ArenaLayout layout{std::vector<std::size_t>(buffers.size())};
  Gaps gaps;
  using LastUse = std::pair<std::size_t, std::size_t>;  // The kernel, and the buffer.
  std::priority_queue<LastUse, std::vector<LastUse>, std::greater<>> in_use;
  for (const std::size_t index : order) {
    for (; !in_use.empty() && in_use.top().first < buffers[index].first; in_use.pop()) {
      gaps.give_back(layout.offsets[in_use.top().second], size_of_buffer(in_use.top().second));
    }
    if (buffers[index].size > 0) {
      layout.offsets[index] = gaps.take(size_of_buffer(index));
      layout.size = std::max(layout.size, layout.offsets[index] + size_of_buffer(index));
      in_use.emplace(buffers[index].last, index);
    }
  }
  return layout;
}

}  // namespace samebit
