// MaxPool of bytes, alone or between a DequantizeLinear and the QuantizeLinear that undoes it.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "cpu/quantized/byte_image.h"
#include "cpu/quantized/quantized.h"
#include "fuse/layout.h"
#include "ops/conv/pool.h"

namespace samebit::cpu {
namespace {

class BytePoolStep final : public Step {
 public:
  BytePoolStep(const Claimer& claimer, const ops::MaxPool& pool, ValueId input, ValueId output)
      : kernels_(*claimer.kernels().integer),
        pool_(pool),
        input_(input),
        output_(output),
        type_(claimer.index().type(input)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(input_);
    const Index channels = shape[1];
    const ByteImage image(binder, input_, type_, pool_.window(shape),
                          channels % kMostVectorBytes != 0);
    const Address output = binder.write(output_, rows_along(binder.shape(output_), 1, 2).strides);
    binder.emit("int8 pool", 0, [=, this](const Frame& frame) {
      // Padding is the lowest value, which is also what a window of nothing else gives.
      const std::uint8_t* bytes = image.prepare(frame, 0);
      const std::vector<Index>& taps = image.tap_offsets();
      const double cost = 2 + 0.02 * static_cast<double>(channels * std::ssize(taps));
      frame.threads.for_ranges(image.windows(), cost, [&](Index begin, Index end, int) {
        std::array<const std::uint8_t*, kRegionRows> origins{};
        for (Index first = begin; first < end; first += kRegionRows) {
          const Index rows = std::min(kRegionRows, end - first);
          image.locate(bytes, first, rows, origins.data());
          kernels_.largest_bytes({origins.data(), 0, taps.data(), std::ssize(taps)}, rows, channels,
                                 flip_of(type_), frame.at<std::uint8_t>(output) + first * channels);
        }
      });
    });
  }

 private:
  const IntegerKernels& kernels_;
  const ops::MaxPool& pool_;
  ValueId input_;
  ValueId output_;
  ElementType type_;
};

/// Null unless the node is a free MaxPool without indices.
const ops::MaxPool* find_pool(const Claimer& claimer, NodeId id) {
  if (!is_free_node(claimer, id, "MaxPool") || claimer.node(id).output(1) != kNoValue) {
    return nullptr;
  }
  Shape kernel;
  for (const Index length :
       claimer.node(id).attributes.find<Ints>("kernel_shape").value_or(Ints())) {
    kernel.push_back(length);
  }
  return has_modest_padding(claimer.node(id), kernel)
             ? claimer.index().graph().operator_as<ops::MaxPool>(id)
             : nullptr;
}

/// Whether every byte comes back as it was. Both conversions then keep bytes in order.
bool is_round_trip(const IntegerKernels& kernels, Dequantization there, Quantization back) {
  constexpr Index kCount = 256;
  std::array<std::uint8_t, kCount> bytes{};
  std::array<float, kCount> numbers{};
  std::array<std::uint8_t, kCount> results{};
  std::iota(bytes.begin(), bytes.end(), 0);
  kernels.dequantize(bytes.data(), kCount, there, numbers.data());
  kernels.quantize(numbers.data(), kCount, back, results.data());
  return results == bytes;
}

}  // namespace

std::optional<Claim> claim_byte_pool(Claimer& claimer, NodeId id) {
  const GraphIndex& index = claimer.index();
  const ValueId input = claimer.node(id).input(0);
  if (const ops::MaxPool* pool = find_pool(claimer, id);
      pool != nullptr && kByteTypes.contains(index.type(input))) {
    return Claim{
        {id}, std::make_unique<BytePoolStep>(claimer, *pool, input, claimer.node(id).outputs[0])};
  }
  const std::optional<Dequantization> dequantization = find_dequantization(claimer, id);
  const NodeId next = dequantization ? next_node(claimer, id) : kNoNode;
  const ops::MaxPool* pool = find_pool(claimer, next);
  if (!dequantization || pool == nullptr) {
    return std::nullopt;
  }
  const std::optional<Quantizer> quantizer = find_quantizer(claimer, next_node(claimer, next));
  if (!quantizer || index.type(quantizer->output) != index.type(input) ||
      !is_round_trip(*claimer.kernels().integer, *dequantization, quantizer->quantization)) {
    return std::nullopt;
  }
  Claim claim{{id, next}, std::make_unique<BytePoolStep>(claimer, *pool, input, quantizer->output)};
  claim.nodes.insert(claim.nodes.end(), quantizer->nodes.begin(), quantizer->nodes.end());
  return claim;
}

}  // namespace samebit::cpu
