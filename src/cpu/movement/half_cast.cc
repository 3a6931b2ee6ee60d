// Cast between float32 and float16, on targets that have instructions for it.

#include "cpu/step.h"
#include "ops/elementwise/cast.h"

namespace samebit::cpu {
namespace {

class HalfCastStep final : public NodeStep<> {
 public:
  HalfCastStep(const Claimer& claimer, const Kernels& kernels, NodeId id, Conversion convert)
      : NodeStep(claimer, kernels, id), convert_(convert) {}

  void bind(Binder& binder) const override {
    const Index count = binder.shape(node_.outputs[0]).element_count();
    const Address input = binder.read_row_major(node_.inputs[0]);
    const Address output = binder.write_row_major(node_.outputs[0]);
    const std::size_t input_size = size_of(type_of(node_.inputs[0]));
    const std::size_t output_size = size_of(type_of(node_.outputs[0]));
    binder.emit("half cast", 0, [=, this](const Frame& frame) {
      frame.threads.for_ranges(count, 0.08, [&](Index begin, Index end, int /*worker*/) {
        convert_(frame.at<std::byte>(input) + begin * input_size, end - begin,
                 frame.at<std::byte>(output) + begin * output_size);
      });
    });
  }

 private:
  Conversion convert_;
};

}  // namespace

std::optional<Claim> claim_half_cast(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  if (claimer.index().graph().operator_as<ops::Cast>(id) == nullptr) {
    return std::nullopt;
  }
  const auto casts = [&](ElementType from, ElementType to) {
    return claimer.index().type(node.inputs[0]) == from &&
           claimer.index().type(node.outputs[0]) == to;
  };
  Conversion convert = nullptr;
  if (casts(ElementType::kFloat16, ElementType::kFloat32)) {
    convert = kernels.widen_halves;
  } else if (casts(ElementType::kFloat32, ElementType::kFloat16)) {
    convert = kernels.round_to_halves;
  }
  if (convert == nullptr) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<HalfCastStep>(claimer, kernels, id, convert)};
}

}  // namespace samebit::cpu
