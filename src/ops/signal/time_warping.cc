// DynamicTimeWarping: a cheap path through a matrix of costs, from its first element to its last.
// Whisper aligns its words with the audio by it.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class DynamicTimeWarping : public DynamicOperator {
 public:
  explicit DynamicTimeWarping(Setup& setup) {
    setup.expect_inputs(1);
    setup.input(0, kNarrowFloatTypes);
    setup.set_output(0, ElementType::kInt32);
  }

  void run(Context& context) const override {
    const Tensor& costs = context.input(0);
    const Shape& shape = costs.shape();
    if (shape.rank() != 2 && (shape.rank() != 3 || shape[0] != 1)) {
      fail(ErrorCode::kRunFailed, "the input has shape {}, but must be one matrix", shape);
    }
    const std::int64_t columns = shape.back();
    const Tensor moves = best_moves(costs, costs.size() == 0 ? 0 : columns);
    std::vector<std::pair<std::int64_t, std::int64_t>> path;
    StopMeter meter;
    for (std::int64_t row = shape[shape.rank() - 2] - 1, column = columns - 1;
         row >= 0 && column >= 0; meter.add(5)) {
      path.emplace_back(row, column);
      const std::uint8_t move = moves.elements<std::uint8_t>()[row * columns + column];
      row -= move == kFromLeft ? 0 : 1;
      column -= move == kFromAbove ? 0 : 1;
    }
    const std::int64_t length = std::ssize(path);
    Tensor output(ElementType::kInt32, {2, length});
    std::int32_t* const indices = output.elements<std::int32_t>().data();
    for (const std::int64_t place : stoppable(length)) {
      indices[place] = static_cast<std::int32_t>(path[length - 1 - place].first);
      indices[length + place] = static_cast<std::int32_t>(path[length - 1 - place].second);
    }
    context.set_output(0, std::move(output));
  }

 private:
  enum Move : std::uint8_t { kDiagonally, kFromAbove, kFromLeft };

  /// How the path reaches each element. Where no way is cheaper than both others, Whisper comes
  /// from the left, even if that is the dearest.
  static Tensor best_moves(const Tensor& costs, std::int64_t columns) {
    constexpr float kUnreachable = std::numeric_limits<float>::infinity();
    Tensor moves(ElementType::kUInt8, costs.shape());
    const float* cost = costs.elements<float>().data();
    std::uint8_t* move = moves.elements<std::uint8_t>().data();
    std::vector<float> totals = stoppable_vector(columns, kUnreachable);
    for (const std::int64_t row : stoppable(columns == 0 ? 0 : costs.size() / columns, columns)) {
      float diagonal = row == 0 ? 0 : kUnreachable;
      float left = kUnreachable;
      for (float& above : stoppable(totals)) {
        *move = kFromLeft;
        if (diagonal < above && diagonal < left) {
          *move = kDiagonally;
          left = diagonal;
        } else if (above < diagonal && above < left) {
          *move = kFromAbove;
          left = above;
        }
        ++move;
        left += *cost++;
        diagonal = std::exchange(above, left);
      }
    }
    return moves;
  }
};

}  // namespace

void register_time_warping(Registry& registry) {
  registry.add<DynamicTimeWarping>("com.microsoft.DynamicTimeWarping");
}

}  // namespace samebit::ops
