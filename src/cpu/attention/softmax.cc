// Softmax and LogSoftmax. Vectors run along a softmax's row if it is contiguous and long enough to
// fill them. Otherwise each lane has a row of its own.

#include "ops/reduce/softmax.h"

#include <algorithm>
#include <numeric>

#include "base/memory.h"
#include "cpu/attention/kernels.h"
#include "cpu/step.h"
#include "fuse/layout.h"
#include "numerics/math.h"

namespace samebit::cpu {
namespace {

/// Rough costs in nanoseconds.
constexpr double kElementCost = 0.4;
constexpr double kRowCost = 10;

/// Rows shorter than this are worth a copy that lays them side by side.
constexpr Index kShortRow = 8;

/// Threads share columns in pieces of this many.
constexpr Index kPieceWidth = 256;

class SoftmaxStep final : public NodeStep<ops::ScoreOperator> {
 public:
  SoftmaxStep(const Claimer& claimer, const Kernels& kernels, NodeId id)
      : NodeStep(claimer, kernels, id) {
    if (node_.op_type == "LogSoftmax") {
      logarithm_ = numerics::log;
    }
  }

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const Strides& strides = binder.strides(node_.inputs[0]);
    const auto [first, last] = op_.row_axes(shape.rank());
    const RowLayout layout = rows_along(shape, first, last);
    const Index inner = shape.slice(last, shape.rank()).element_count();
    if (inner >= kShortRow && !same_layout(shape, strides, layout.strides)) {
      bind_columns(binder, row_major_strides(shape), layout, inner);
    } else if (layout.columns < kShortRow && layout.rows >= kPieceWidth) {
      Shape order = Shape::filled(shape.rank(), 0);
      std::iota(order.begin(), order.end(), 0);
      std::rotate(order.begin(), order.begin() + first, order.begin() + last);
      bind_columns(binder, strides_in_order(shape, order), layout, layout.rows);
    } else {
      bind_rows(binder, layout);
    }
  }

 private:
  void bind_rows(Binder& binder, const RowLayout& layout) const {
    const Address input = binder.read(node_.inputs[0], layout.strides);
    const Address output = binder.write(node_.outputs[0], layout.strides);
    binder.emit(
        "softmax", 0, [=, this, rows = layout.rows, length = layout.columns](const Frame& frame) {
          const double cost = kRowCost + kElementCost * static_cast<double>(length);
          frame.threads.for_ranges(rows, cost, [&](Index begin, Index end, int) {
            kernels_.attention->softmax_rows({frame.at<float>(input) + begin * length,
                                              frame.at<float>(output) + begin * length, end - begin,
                                              length, length, Zeroing::kNone, logarithm_});
          });
        });
  }

  /// With these strides, the tensor is a stack of matrices of `width` columns, each one softmax.
  void bind_columns(Binder& binder, const Strides& strides, const RowLayout& layout,
                    Index width) const {
    const Address input = binder.read(node_.inputs[0], strides);
    const Address output = binder.write(node_.outputs[0], strides);
    const Index length = layout.columns;
    const Index across = divide_rounding_up(width, kPieceWidth);
    const Index pieces = layout.rows / width * across;
    const double cost = kElementCost * static_cast<double>(length * std::min(width, kPieceWidth));
    binder.emit("softmax", 0, [=, this](const Frame& frame) {
      frame.threads.for_ranges(pieces, cost, [&](Index begin, Index end, int) {
        for (Index piece = begin; piece < end; ++piece) {
          const Index column = piece % across * kPieceWidth;
          const Index start = piece / across * length * width + column;
          kernels_.attention->softmax_columns(
              {frame.at<float>(input) + start, frame.at<float>(output) + start, length,
               std::min(kPieceWidth, width - column), width, Zeroing::kNone, logarithm_});
        }
      });
    });
  }

  float (*logarithm_)(float) = nullptr;
};

}  // namespace

std::optional<Claim> claim_softmax(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (!claimer.is(id, "Softmax") && !claimer.is(id, "LogSoftmax")) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<SoftmaxStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
