#include "ops/indexing/top_k.h"

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/indexing/sort_keys.h"

namespace samebit::ops {
namespace {

/// A key and its index. No two are equal, so every way of sorting them gives one result.
using Candidate = std::pair<std::uint64_t, std::int64_t>;

/// Leaves the `k` lowest of `key ^ flip` in `best`, sorted. Candidates pile up until there are 2k,
/// and then the better half stays and sets the bar, which takes O(n + k log k) steps on average.
void select_lowest(std::span<const std::uint64_t> keys, std::uint64_t flip, std::int64_t k,
                   std::vector<Candidate>& best) {
  StopMeter meter;
  const auto order = stoppable_order(meter, std::less());
  const auto keep_best = [&] {
    std::nth_element(best.begin(), best.begin() + k - 1, best.end(), order);
    best.resize(k);
    return best.back().first;
  };
  best.clear();
  best.reserve(std::min<std::int64_t>(2 * k, std::ssize(keys)));
  for (const std::int64_t index : stoppable(k)) {
    best.emplace_back(keys[index] ^ flip, index);
  }
  std::uint64_t bar = keep_best();
  for (std::int64_t index = k; index < std::ssize(keys); ++index) {
    meter.add(1);
    if (const std::uint64_t key = keys[index] ^ flip; key < bar) {
      best.emplace_back(key, index);
      if (std::ssize(best) == 2 * k) {
        bar = keep_best();
      }
    }
  }
  keep_best();
  std::sort(best.begin(), best.end(), order);
}

/// `stride` is that of a row, in the input and in both outputs.
void write_row(const std::vector<Candidate>& best, const void* source, std::int64_t first,
               std::int64_t stride, Context& context) {
  if (context.has_output(0)) {
    dispatch_by_size(context.output(0).type(), [&]<class Element>() {
      auto* const values = static_cast<Element*>(context.output(0).data()) + first;
      for (const std::int64_t place : stoppable(std::ssize(best))) {
        values[place * stride] = static_cast<const Element*>(source)[best[place].second * stride];
      }
    });
  }
  if (context.has_output(1)) {
    const std::span<std::int64_t> indices = context.output(1).elements<std::int64_t>();
    for (const std::int64_t place : stoppable(std::ssize(best))) {
      indices[first + place * stride] = best[place].second;
    }
  }
}

}  // namespace

void TopK::upgrade(Upgrade& changes) {
  Node& node = changes.node();
  if (node.opset >= 10) {
    return;
  }
  if (const auto k = node.attributes.find<std::int64_t>("k")) {
    node.attributes.set("k", Ints{*k});
    changes.integers_to_input("k", 1);
  }
}

TopK::TopK(Setup& setup)
    : axis_(setup.integer("axis", -1)), wants_largest_(setup.flag("largest", true)) {
  setup.ignore("sorted");
  setup.expect_inputs(2);
  setup.shape_argument(1, {ElementType::kInt64});
  setup.set_output(0, setup.input(0, kNumberTypes));
  setup.set_output(1, ElementType::kInt64);
}

std::size_t TopK::axis_of(const Shape& input) const {
  return resolve_axis(axis_, input.rank());
}

void TopK::infer(Shapes& shapes) const {
  Shape shape = shapes.input(0);
  const std::size_t axis = axis_of(shape);
  const auto k = only_element<std::int64_t>(shapes.argument(1), "K");
  if (k < 0 || k > shape[axis]) {
    fail(ErrorCode::kRunFailed, "k is {}, but must be from 0 to {}, the length of axis {}", k,
         shape[axis], axis);
  }
  shape[axis] = k;
  shapes.set_output(0, shape);
  shapes.set_output(1, shape);
}

void TopK::run(Context& context) const {
  const Tensor& input = context.input(0);
  const ElementType type = input.type();
  const std::size_t axis = axis_of(input.shape());
  const AxisSplit split = split_at(input.shape(), axis, axis + 1);
  const std::int64_t k = context.shapes().output(0)[axis];
  const auto select_rows = [&](std::int64_t begin, std::int64_t end, int) {
    auto keys = stoppable_vector<std::uint64_t>(split.length);
    std::vector<Candidate> best;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t block = row / split.inner;
      const std::int64_t column = row % split.inner;
      const void* const source =
          advance(input.data(), type, block * split.length * split.inner + column);
      write_sort_keys(type, source, split.inner, keys);
      select_lowest(keys, wants_largest_ ? ~std::uint64_t{0} : 0, k, best);
      write_row(best, source, block * k * split.inner + column, split.inner, context);
    }
  };
  context.threads().for_ranges(split.outer * split.inner,
                               static_cast<double>(2 * split.length + 20 * k), select_rows);
}

void register_top_k(Registry& registry) {
  registry.add<TopK>("TopK");
}

}  // namespace samebit::ops
