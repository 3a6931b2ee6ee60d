// MaxPool of bytes, alone or between a DequantizeLinear and the QuantizeLinear that undoes it.

#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/quantized/byte_image.h"
#include "cpu/quantized/quantized.h"
#include "cpu/step.h"
#include "fuse/layout.h"
#include "ops/conv/pool.h"

namespace samebit::cpu {
namespace {

class BytePoolStep final : public NodeStep<ops::MaxPool> {
 public:
  BytePoolStep(const Claimer& claimer, const Kernels& kernels, NodeId pool, ValueId input,
               ValueId output)
      : NodeStep(claimer, kernels, pool), input_(input), output_(output) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(input_);
    const ElementType type = type_of(input_);
    const Index channels = shape[1];
    const ByteImage image(binder, input_, type, op_.window(shape),
                          channels % kMostVectorBytes != 0);
    const Address output = binder.write(output_, rows_along(binder.shape(output_), 1, 2).strides);
    binder.emit("int8 pool", 0, [=, this](const Frame& frame) {
      // Pads with the lowest byte, which is also the result for a window that is all padding.
      const std::uint8_t* bytes = image.prepare(frame, 0);
      const std::vector<Index>& taps = image.tap_offsets();
      const double cost = 2 + 0.02 * static_cast<double>(channels * std::ssize(taps));
      frame.threads.for_ranges(image.windows(), cost, [&](Index begin, Index end, int) {
        std::array<const std::uint8_t*, kRegionRows> origins{};
        for (Index first = begin; first < end; first += kRegionRows) {
          const Index rows = std::min(kRegionRows, end - first);
          image.locate(bytes, first, rows, origins.data());
          kernels_.integer->largest_bytes({origins.data(), 0, taps.data(), std::ssize(taps)}, rows,
                                          channels, flip_of(type),
                                          frame.at<std::uint8_t>(output) + first * channels);
        }
      });
    });
  }

 private:
  ValueId input_;
  ValueId output_;
};

/// Whether the node is a free MaxPool without indices.
bool is_plain_pool(const Claimer& claimer, NodeId id) {
  if (!claimer.is_of_any_type(id, "MaxPool") || claimer.node(id).output(1) != kNoValue) {
    return false;
  }
  const Ints kernel = claimer.node(id).attributes.find<Ints>("kernel_shape").value_or(Ints());
  return has_modest_padding(claimer.node(id), Shape(kernel));
}

/// Whether every byte survives both conversions. Pooling the bytes then equals pooling the floats.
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

std::optional<Claim> claim_byte_pool(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const auto step = [&](NodeId pool, ValueId input, ValueId output) {
    return std::make_unique<BytePoolStep>(claimer, kernels, pool, input, output);
  };
  const Node& node = claimer.node(id);
  if (is_plain_pool(claimer, id) && kByteTypes.contains(claimer.index().type(node.inputs[0]))) {
    return Claim{{id}, step(id, node.inputs[0], node.outputs[0])};
  }
  if (node.op_type != "DequantizeLinear") {
    return std::nullopt;
  }
  const Pattern floats = patterns::dequantized();
  const Pattern pooled = patterns::op(is_plain_pool, {floats});
  const std::optional<Match> found = match(claimer, id, patterns::quantized(pooled));
  if (!found) {
    return std::nullopt;
  }
  const ByteConversion there = dequantization_of(claimer, found->value(floats));
  const ByteConversion back = quantization_of(claimer, found->value(pooled), *found);
  if (there.type != back.type || !is_round_trip(*kernels.integer, dequantization_for_kernel(there),
                                                quantization_for_kernel(back))) {
    return std::nullopt;
  }
  return Claim{found->nodes, step(found->nodes[1], there.bytes, back.bytes)};
}

}  // namespace samebit::cpu
