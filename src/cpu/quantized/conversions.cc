// QuantizeLinear, DequantizeLinear, DynamicQuantizeLinear, and Add between the first two. All keep
// the layout of their input.

#include <algorithm>
#include <span>

#include "base/fork.h"
#include "cpu/quantized/quantized.h"
#include "cpu/step.h"
#include "fuse/layout.h"
#include "ops/quantized/quantize.h"

namespace samebit::cpu {
namespace {

/// Nanoseconds for an element.
constexpr double kCost = 0.15;

/// The dense layout that is nearest to the one in which the value lies.
Strides kept_layout(Binder& binder, ValueId value) {
  const Shape& shape = binder.shape(value);
  return strides_in_order(shape, axes_by_falling_stride(shape, binder.strides(value)));
}

template <class From, class Parameters, class To>
void bind_conversion(Binder& binder, const char* name,
                     void (*kernel)(const From*, Index, Parameters, To*), Parameters parameters,
                     ValueId from, ValueId to) {
  const Strides layout = kept_layout(binder, from);
  const Address input = binder.read(from, layout);
  const Address output = binder.write(to, layout);
  binder.emit(name, 0, [=, size = binder.shape(to).element_count()](const Frame& frame) {
    frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int) {
      kernel(frame.at<From>(input) + begin, end - begin, parameters, frame.at<To>(output) + begin);
    });
  });
}

/// A QuantizeLinear. Within a QuantizedSumStep, it includes any Relu and Clip before it.
struct QuantizeStep final : Step {
  QuantizeStep(const IntegerKernels& table, ValueId input, const ByteConversion& conversion)
      : kernels(table),
        floats(input),
        bytes(conversion.bytes),
        parameters(quantization_for_kernel(conversion)) {}

  void bind(Binder& binder) const override {
    bind_conversion(binder, "quantize", kernels.quantize, parameters, floats, bytes);
  }

  const IntegerKernels& kernels;
  ValueId floats;
  ValueId bytes;
  Quantization parameters;
};

struct DequantizeStep final : Step {
  DequantizeStep(const IntegerKernels& table, const ByteConversion& conversion, ValueId output)
      : kernels(table),
        bytes(conversion.bytes),
        floats(output),
        parameters(dequantization_for_kernel(conversion)) {}

  void bind(Binder& binder) const override {
    bind_conversion(binder, "dequantize", kernels.dequantize, parameters, bytes, floats);
  }

  const IntegerKernels& kernels;
  ValueId bytes;
  ValueId floats;
  Dequantization parameters;
};

struct QuantizedSumPattern {
  Pattern a = patterns::dequantized();
  Pattern b = patterns::dequantized();
  Pattern sum = a + b;
  Pattern whole = patterns::quantized(sum);
};

class QuantizedSumStep final : public Step {
 public:
  QuantizedSumStep(const Claimer& claimer, const IntegerKernels& kernels,
                   const QuantizedSumPattern& pattern, const Match& found)
      : kernels_(kernels),
        graph_(claimer.index().graph()),
        a_(kernels, dequantization_of(claimer, found.value(pattern.a)), found.value(pattern.a)),
        b_(kernels, dequantization_of(claimer, found.value(pattern.b)), found.value(pattern.b)),
        result_(kernels, found.value(pattern.sum),
                quantization_of(claimer, found.value(pattern.sum), found)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(result_.bytes);
    // The kernel does not broadcast.
    if (binder.shape(a_.bytes) != binder.shape(b_.bytes)) {
      a_.bind(binder);
      b_.bind(binder);
      bind_definition(graph_, graph_.values[result_.floats].producer, {&shape, 1}, binder);
      result_.bind(binder);
      return;
    }
    const Strides layout = kept_layout(binder, a_.bytes);
    const Address a = binder.read(a_.bytes, layout);
    const Address b = binder.read(b_.bytes, layout);
    const Address sum = binder.write(result_.bytes, layout);
    binder.emit("int8 add", 0, [=, this, size = shape.element_count()](const Frame& frame) {
      frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int) {
        kernels_.add_quantized(frame.at<std::uint8_t>(a) + begin, a_.parameters,
                               frame.at<std::uint8_t>(b) + begin, b_.parameters, end - begin,
                               result_.parameters, frame.at<std::uint8_t>(sum) + begin);
      });
    });
  }

 private:
  const IntegerKernels& kernels_;
  const LoweredGraph& graph_;
  DequantizeStep a_;
  DequantizeStep b_;
  QuantizeStep result_;
};

class DynamicQuantizeStep final : public NodeStep<> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const Index size = binder.shape(node_.inputs[0]).element_count();
    const Strides layout = kept_layout(binder, node_.inputs[0]);
    const Address x = binder.read(node_.inputs[0], layout);
    const Address y = binder.write(node_.outputs[0], layout);
    const Address scale = binder.write_row_major(node_.outputs[1]);
    const Address zero_point = binder.write_row_major(node_.outputs[2]);
    const Index workers = binder.thread_count();
    const Address scratch = binder.scratch(workers * sizeof(Extremes));
    binder.emit("quantize", 0, [=, this](const Frame& frame) {
      const Extremes range = find_extremes({frame.at<float>(x), static_cast<std::size_t>(size)},
                                           std::span(frame.at<Extremes>(scratch), workers), frame);
      const ops::QuantizationParameters parameters =
          ops::dynamic_parameters(range.minimum, range.maximum);
      *frame.at<float>(scale) = parameters.scale;
      *frame.at<std::uint8_t>(zero_point) = parameters.zero_point;
      const auto zero = static_cast<float>(parameters.zero_point);
      frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int) {
        kernels_.integer->quantize(frame.at<float>(x) + begin, end - begin,
                                   {parameters.scale, -zero, 255 - zero, parameters.zero_point},
                                   frame.at<std::uint8_t>(y) + begin);
      });
    });
  }

 private:
  Extremes find_extremes(std::span<const float> input, std::span<Extremes> by_worker,
                         const Frame& frame) const {
    const auto widen = [](Extremes& range, Extremes other) {
      range = {std::min(range.minimum, other.minimum), std::max(range.maximum, other.maximum)};
    };
    std::ranges::fill(by_worker, Extremes{0, 0});
    frame.threads.for_ranges(std::ssize(input), kCost, [&](Index begin, Index end, int worker) {
      widen(by_worker[worker], kernels_.integer->find_extremes(input.data() + begin, end - begin));
    });
    for (const Extremes range : by_worker) {
      widen(by_worker[0], range);
    }
    return by_worker[0];
  }
};

}  // namespace

std::optional<Claim> claim_quantized_sum(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const QuantizedSumPattern& pattern = made_once([] { return QuantizedSumPattern(); });
  const std::optional<Match> found = match(claimer, id, pattern.whole);
  if (!found) {
    return std::nullopt;
  }
  return Claim{found->nodes,
               std::make_unique<QuantizedSumStep>(claimer, *kernels.integer, pattern, *found)};
}

std::optional<Claim> claim_conversion(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  if (node.op_type == "DequantizeLinear" && match(claimer, id, patterns::dequantized())) {
    const ByteConversion conversion = dequantization_of(claimer, node.outputs[0]);
    return Claim{{id},
                 std::make_unique<DequantizeStep>(*kernels.integer, conversion, node.outputs[0])};
  }
  // A Relu or Clip before the QuantizeLinear is not taken: it stays in its chain or tail.
  if (const std::optional<Match> found =
          node.op_type == "QuantizeLinear"
              ? match(claimer, id, patterns::quantized(patterns::any_value()))
              : std::nullopt) {
    const ByteConversion conversion = quantization_of(claimer, node.inputs[0], *found);
    return Claim{{id},
                 std::make_unique<QuantizeStep>(*kernels.integer, node.inputs[0], conversion)};
  }
  if (claimer.is_of_any_type(id, "DynamicQuantizeLinear") && node.outputs.size() == 3 &&
      std::ranges::count(node.outputs, kNoValue) == 0) {
    return Claim{{id}, std::make_unique<DynamicQuantizeStep>(claimer, kernels, id)};
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
