// Softmax. It asks for its input with the rows innermost, so that one kernel serves any axis.

#include "ops/softmax.h"

#include "cpu/claimer.h"
#include "cpu/layout.h"

namespace samebit::cpu {
namespace {

class SoftmaxStep final : public Step {
 public:
  SoftmaxStep(const Kernels& kernels, const Node& node, const ops::Softmax& softmax)
      : kernels_(kernels), node_(node), softmax_(softmax) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const auto [first, last] = softmax_.row_axes(shape.rank());
    const RowLayout layout = rows_along(shape, first, last);
    const Address input = binder.read(node_.inputs[0], layout.strides);
    const Address output = binder.write(node_.outputs[0], layout.strides);
    binder.emit(
        "softmax", 0, [=, this, rows = layout.rows, length = layout.columns](const Frame& frame) {
          frame.threads.for_ranges(
              rows, 20 + 0.4 * static_cast<double>(length), [&](Index begin, Index end, int) {
                for (Index row = begin; row < end; ++row) {
                  kernels_.softmax(frame.at<float>(input) + row * length, length,
                                   frame.at<float>(output) + row * length);
                }
              });
        });
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
  const ops::Softmax& softmax_;
};

}  // namespace

std::optional<Claim> claim_softmax(Claimer& claimer, NodeId id) {
  const auto* softmax = claimer.float_operator<ops::Softmax>(id);
  if (softmax == nullptr) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<SoftmaxStep>(claimer.kernels(), claimer.node(id), *softmax)};
}

}  // namespace samebit::cpu
