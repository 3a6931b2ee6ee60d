// Sums and means. Each asks for its input with the reduced axes innermost, so that one
// kernel on contiguous rows serves any choice of axes.

#include <algorithm>

#include "cpu/claimer.h"
#include "cpu/layout.h"
#include "ops/reduce.h"

namespace samebit::cpu {
namespace {

class SumStep final : public Step {
 public:
  /// Without `reduce`, it is GlobalAveragePool.
  SumStep(const Kernels& kernels, const Node& node, const ops::Reduce* reduce)
      : kernels_(kernels), node_(node), reduce_(reduce) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const std::vector<bool> reduced = reduced_axes(binder, shape.rank());
    const RowLayout layout = rows_along(shape, reduced);
    // A sum over no axes is not a sum of one element: it keeps -0.
    const bool copies = std::ranges::count(reduced, true) == 0;
    const bool is_mean = reduce_ == nullptr || reduce_->reduction() == ops::Reduction::kMean;
    const float divisor = is_mean ? static_cast<float>(layout.columns) : 1;
    const Address input = binder.read(node_.inputs[0], layout.strides);
    const Address output = binder.write_row_major(node_.outputs[0]);
    binder.emit(
        "sum", 0, [=, this, rows = layout.rows, length = layout.columns](const Frame& frame) {
          frame.threads.for_ranges(
              rows, 10 + 0.05 * static_cast<double>(length), [&](Index begin, Index end, int) {
                for (Index row = begin; row < end; ++row) {
                  const float* elements = frame.at<float>(input) + row * length;
                  frame.at<float>(output)[row] =
                      copies ? *elements : kernels_.sum(elements, length) / divisor;
                }
              });
        });
  }

 private:
  std::vector<bool> reduced_axes(Binder& binder, std::size_t rank) const {
    if (reduce_ != nullptr) {
      return reduce_->reduced_axes(rank, binder.argument(node_.input(1)));
    }
    std::vector<bool> spatial(rank, true);
    spatial[0] = spatial[1] = false;
    return spatial;
  }

  const Kernels& kernels_;
  const Node& node_;
  const ops::Reduce* reduce_;
};

}  // namespace

std::optional<Claim> claim_reduction(Claimer& claimer, NodeId id) {
  const auto* reduce = claimer.float_operator<ops::Reduce>(id);
  const bool sums = reduce != nullptr && (reduce->reduction() == ops::Reduction::kSum ||
                                          reduce->reduction() == ops::Reduction::kMean);
  if (!sums && !claimer.is(id, "GlobalAveragePool")) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<SumStep>(claimer.kernels(), claimer.node(id), reduce)};
}

}  // namespace samebit::cpu
