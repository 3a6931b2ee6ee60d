// NonMaxSuppression: picks boxes by falling score, and drops those that overlap an earlier pick.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

using numerics::maximum;
using numerics::minimum;

/// A box's extent along one axis.
struct Interval {
  float length() const { return high - low; }

  float low;
  float high;
};

struct Box {
  float area() const { return first.length() * second.length(); }

  Interval first;
  Interval second;
};

Interval between(float a, float b) {
  return {minimum(a, b), maximum(a, b)};
}

Interval around(float centre, float length) {
  return between(centre - length / 2, centre + length / 2);
}

float common_length(const Interval& a, const Interval& b) {
  return maximum(minimum(a.high, b.high) - maximum(a.low, b.low), 0.0F);
}

/// Intersection over union. It is NaN, and so above no threshold, if neither box has an area.
float overlap(const Box& a, const Box& b) {
  const float intersection = common_length(a.first, b.first) * common_length(a.second, b.second);
  return intersection / (a.area() + b.area() - intersection);
}

struct Limits {
  std::int64_t count;
  float overlap;
  std::optional<float> score;
};

Ints select_boxes(std::span<const Box> boxes, const float* scores, const Limits& limits) {
  Ints candidates;
  candidates.reserve(boxes.size());
  for (const std::int64_t index : stoppable(std::ssize(boxes))) {
    if (limits.score ? scores[index] > *limits.score : !std::isnan(scores[index])) {
      candidates.push_back(index);
    }
  }
  StopMeter meter;
  const auto comes_later = stoppable_order(meter, [&](std::int64_t a, std::int64_t b) {
    return scores[a] == scores[b] ? a > b : scores[a] < scores[b];
  });
  std::ranges::make_heap(candidates, comes_later);
  Ints selected;
  while (!candidates.empty() && std::ssize(selected) < limits.count) {
    meter.add(std::ssize(selected));
    std::ranges::pop_heap(candidates, comes_later);
    const std::int64_t best = candidates.back();
    candidates.pop_back();
    const auto suppresses = [&](std::int64_t earlier) {
      return overlap(boxes[earlier], boxes[best]) > limits.overlap;
    };
    if (std::ranges::none_of(selected, suppresses)) {
      selected.push_back(best);
    }
  }
  return selected;
}

class NonMaxSuppression : public DynamicOperator {
 public:
  explicit NonMaxSuppression(Setup& setup) : has_centres_(setup.flag("center_point_box")) {
    setup.expect_inputs(2, 5);
    setup.optional_inputs({0, 1, 3, 4}, kNarrowFloatTypes);
    setup.optional_input(2, {ElementType::kInt64});
    setup.set_output(0, ElementType::kInt64);
  }

  void run(Context& context) const override {
    const Shape& box_shape = context.input(0).shape();
    const Shape& shape = context.input(1).shape();
    if (shape.rank() != 3 || box_shape != Shape{shape[0], shape[2], 4}) {
      fail(ErrorCode::kRunFailed,
           "the boxes have shape {} and the scores {}, but they must be [batch, boxes, 4] and "
           "[batch, classes, boxes]",
           box_shape, shape);
    }
    const Limits limits{
        optional_element<std::int64_t>(context, 2, "max_output_boxes_per_class").value_or(0),
        optional_element<float>(context, 3, "iou_threshold").value_or(0),
        optional_element<float>(context, 4, "score_threshold")};
    if (!(limits.overlap >= 0 && limits.overlap <= 1)) {
      fail(ErrorCode::kRunFailed, "'iou_threshold' is {}, but must lie between 0 and 1",
           limits.overlap);
    }
    const std::vector<Box> boxes = read_boxes(context.input(0).elements<float>());
    const float* scores = context.input(1).elements<float>().data();
    const std::int64_t classes = shape[1];
    const std::int64_t count = shape[2];
    std::vector<Ints> selections(count == 0 ? 0 : shape[0] * classes);
    const auto compute = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        selections[row] = select_boxes(std::span(boxes).subspan(row / classes * count, count),
                                       scores + row * count, limits);
      }
    };
    context.threads().for_ranges(std::ssize(selections), 10 * static_cast<double>(count), compute);
    Ints triples;
    for (const std::int64_t row : stoppable(std::ssize(selections), count)) {
      for (const std::int64_t box : selections[row]) {
        triples.insert(triples.end(), {row / classes, row % classes, box});
      }
    }
    context.set_output(0, Tensor::of({std::ssize(triples) / 3, 3}, triples));
  }

 private:
  std::vector<Box> read_boxes(std::span<const float> numbers) const {
    const auto interval = has_centres_ ? around : between;
    std::vector<Box> boxes;
    boxes.reserve(numbers.size() / 4);
    StopMeter meter;
    for (std::size_t first = 0; first < numbers.size(); first += 4) {
      meter.add(4);
      boxes.push_back({interval(numbers[first], numbers[first + 2]),
                       interval(numbers[first + 1], numbers[first + 3])});
    }
    return boxes;
  }

  bool has_centres_;
};

}  // namespace

void register_non_max_suppression(Registry& registry) {
  registry.add<NonMaxSuppression>("NonMaxSuppression");
}

}  // namespace samebit::ops
