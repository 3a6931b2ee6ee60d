// Loops that their job can stop. ThreadTeam::for_ranges stops between items; these are for a loop
// on one thread, and for the loops within an item that may itself be long, such as one huge row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "base/job.h"

namespace samebit {

/// For a loop whose rounds are too short to bear a check_stop() each.
class StopMeter {
 public:
  /// Work is counted in elements or, roughly, nanoseconds.
  static constexpr std::int64_t kWorkBetweenChecks = 1 << 16;

  void add(std::int64_t work) {
    left_ -= work;
    if (left_ <= 0) [[unlikely]] {
      left_ = kWorkBetweenChecks;
      check_stop();
    }
  }

 private:
  std::int64_t left_ = kWorkBetweenChecks;
};

/// What stoppable() returns: a range that is its own iterator. `Place` is an index or an iterator.
template <class Place>
class StoppableRange {
 public:
  StoppableRange(Place first, Place last, std::int64_t cost)
      : place_(first), last_(last), cost_(cost + 1) {}

  StoppableRange begin() const { return *this; }
  Place end() const { return last_; }
  bool operator!=(const Place& last) const { return place_ < last; }
  void operator++() {
    ++place_;
    meter_.add(cost_);
  }
  decltype(auto) operator*() const {
    if constexpr (std::is_integral_v<Place>) {
      return Place{place_};
    } else {
      return *place_;
    }
  }

 private:
  Place place_;
  Place last_;
  std::int64_t cost_;
  StopMeter meter_;
};

/// The indices below a count, or the items of a vector or a span, which must outlive the loop.
/// `cost` is the work of one round.
///
///     for (const std::int64_t row : stoppable(rows, columns)) { ... }
template <class CountOrItems>
auto stoppable(CountOrItems&& given, std::int64_t cost = 0) {  // NOLINT(*-missing-std-forward)
  using Given = std::remove_cvref_t<CountOrItems>;
  if constexpr (std::is_integral_v<Given>) {
    return StoppableRange<Given>(0, given, cost);
  } else {
    return StoppableRange(given.begin(), given.end(), cost);
  }
}

/// Calls `body(begin, end)` for pieces that cover 0 to `count` in order. Unlike stoppable(), this
/// leaves a loop as simple as the compiler needs it to use vectors.
template <class Body>
void for_pieces(std::int64_t count, const Body& body) {
  constexpr std::int64_t kPiece = StopMeter::kWorkBetweenChecks;
  for (std::int64_t begin = 0; begin < count; begin += kPiece) {
    if (begin > 0) {
      check_stop();
    }
    body(begin, std::min(begin + kPiece, count));
  }
}

/// The comparison `less`, for a sort that can stop.
template <class Less>
auto stoppable_order(StopMeter& meter, Less less) {
  return [&meter, less](const auto& first, const auto& second) {
    meter.add(1);
    return less(first, second);
  };
}

template <class Source, class Target>
Target stoppable_copy(Source source, std::int64_t count, Target target) {
  for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
    std::copy(source + begin, source + end, target + begin);
  });
  return target + count;
}

template <class Target, class T>
void stoppable_fill(Target target, std::int64_t count, const T& value) {
  for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
    // A local copy, which the stores cannot alias.
    const T element = value;  // NOLINT(performance-unnecessary-copy-initialization)
    std::fill(target + begin, target + end, element);
  });
}

/// As std::vector::resize. Faulting in new pages takes most of a second for each gigabyte.
template <class T>
void stoppable_resize(std::vector<T>& items, std::int64_t count, const T& value = T()) {
  items.reserve(count);
  const auto known = std::min(static_cast<std::int64_t>(items.size()), count);
  for_pieces(count - known,
             [&](std::int64_t, std::int64_t end) { items.resize(known + end, value); });
  items.resize(count);
}

template <class T>
std::vector<T> stoppable_vector(std::int64_t count, const T& value = T()) {
  std::vector<T> items;
  stoppable_resize(items, count, value);
  return items;
}

}  // namespace samebit
