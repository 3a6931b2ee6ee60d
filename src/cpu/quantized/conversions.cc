// QuantizeLinear, DequantizeLinear, DynamicQuantizeLinear, and Add between the first two. All keep
// the layout of their input.

#include <algorithm>
#include <span>
#include <utility>

#include "cpu/quantized/quantized.h"
#include "fuse/layout.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantized/quantize.h"
#include "plan/definition_step.h"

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

class QuantizeStep final : public Step {
 public:
  QuantizeStep(const IntegerKernels& kernels, ValueId input, const Quantizer& quantizer)
      : kernels_(kernels),
        input_(input),
        output_(quantizer.output),
        quantization_(quantizer.quantization) {}

  const Quantization& quantization() const { return quantization_; }
  ValueId output() const { return output_; }

  void bind(Binder& binder) const override {
    bind_conversion(binder, "quantize", kernels_.quantize, quantization_, input_, output_);
  }

 private:
  const IntegerKernels& kernels_;
  ValueId input_;
  ValueId output_;
  Quantization quantization_;
};

class DequantizeStep final : public Step {
 public:
  DequantizeStep(const IntegerKernels& kernels, const Node& node, Dequantization dequantization)
      : kernels_(kernels), node_(node), dequantization_(dequantization) {}

  const Dequantization& dequantization() const { return dequantization_; }
  ValueId input() const { return node_.inputs[0]; }

  void bind(Binder& binder) const override {
    bind_conversion(binder, "dequantize", kernels_.dequantize, dequantization_, input(),
                    node_.outputs[0]);
  }

 private:
  const IntegerKernels& kernels_;
  const Node& node_;
  Dequantization dequantization_;
};

/// A free DequantizeLinear node.
struct Summand {
  NodeId id;
  Dequantization dequantization;
};

class QuantizedSumStep final : public Step {
 public:
  QuantizedSumStep(const Claimer& claimer, const Summand& a, const Summand& b, NodeId add,
                   const Quantizer& quantizer)
      : kernels_(*claimer.kernels().integer),
        graph_(claimer.index().graph()),
        a_(kernels_, claimer.node(a.id), a.dequantization),
        b_(kernels_, claimer.node(b.id), b.dequantization),
        add_(add),
        result_(kernels_, claimer.node(add).outputs[0], quantizer) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(result_.output());
    if (binder.shape(a_.input()) != binder.shape(b_.input())) {
      a_.bind(binder);
      b_.bind(binder);
      bind_definition(graph_, add_, {&shape, 1}, binder);
      result_.bind(binder);
      return;
    }
    const Strides layout = kept_layout(binder, a_.input());
    const Address a = binder.read(a_.input(), layout);
    const Address b = binder.read(b_.input(), layout);
    const Address sum = binder.write(result_.output(), layout);
    binder.emit("int8 add", 0, [=, this, size = shape.element_count()](const Frame& frame) {
      frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int) {
        kernels_.add_quantized(frame.at<std::uint8_t>(a) + begin, a_.dequantization(),
                               frame.at<std::uint8_t>(b) + begin, b_.dequantization(), end - begin,
                               result_.quantization(), frame.at<std::uint8_t>(sum) + begin);
      });
    });
  }

 private:
  const IntegerKernels& kernels_;
  const LoweredGraph& graph_;
  DequantizeStep a_;
  DequantizeStep b_;
  NodeId add_;
  QuantizeStep result_;
};

class DynamicQuantizeStep final : public Step {
 public:
  DynamicQuantizeStep(const IntegerKernels& kernels, const Node& node)
      : kernels_(kernels), node_(node) {}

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
        kernels_.quantize(frame.at<float>(x) + begin, end - begin,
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
      widen(by_worker[worker], kernels_.find_extremes(input.data() + begin, end - begin));
    });
    for (const Extremes range : by_worker) {
      widen(by_worker[0], range);
    }
    return by_worker[0];
  }

  const IntegerKernels& kernels_;
  const Node& node_;
};

/// `first` is the earlier of the two operands, since nodes are offered in order.
std::optional<Claim> claim_sum(const Claimer& claimer, const Summand& first) {
  const NodeId add = next_node(claimer, first.id);
  if (!claimer.is(add, "Add") || claimer.float_operator<ops::Broadcasting>(add)->aligns_at_axis()) {
    return std::nullopt;
  }
  const std::vector<ValueId>& operands = claimer.node(add).inputs;
  const ValueId other = operands[operands[0] == claimer.node(first.id).outputs[0] ? 1 : 0];
  const NodeId second = claimer.index().graph().values[other].producer;
  const std::optional<Dequantization> dequantization = find_dequantization(claimer, second);
  const std::optional<Quantizer> quantizer = find_quantizer(claimer, next_node(claimer, add));
  if (!dequantization || !quantizer || second <= first.id || next_node(claimer, second) != add) {
    return std::nullopt;
  }
  Claim claim{{first.id, second, add},
              std::make_unique<QuantizedSumStep>(claimer, first, Summand{second, *dequantization},
                                                 add, *quantizer)};
  claim.nodes.insert(claim.nodes.end(), quantizer->nodes.begin(), quantizer->nodes.end());
  return claim;
}

}  // namespace

std::optional<Claim> claim_conversion(Claimer& claimer, NodeId id) {
  const IntegerKernels& kernels = *claimer.kernels().integer;
  const Node& node = claimer.node(id);
  if (const std::optional<Dequantization> dequantization = find_dequantization(claimer, id)) {
    std::optional<Claim> sum = claim_sum(claimer, {id, *dequantization});
    return sum ? std::move(sum)
               : Claim{{id}, std::make_unique<DequantizeStep>(kernels, node, *dequantization)};
  }
  // Clamps are left to the chain that they are in.
  if (claimer.index().graph().operator_as<ops::QuantizeLinear>(id) != nullptr) {
    if (const std::optional<Quantizer> quantizer = find_quantizer(claimer, id)) {
      return Claim{{id}, std::make_unique<QuantizeStep>(kernels, node.inputs[0], *quantizer)};
    }
  }
  if (is_free_node(claimer, id, "DynamicQuantizeLinear") && node.outputs.size() == 3 &&
      std::ranges::count(node.outputs, kNoValue) == 0) {
    return Claim{{id}, std::make_unique<DynamicQuantizeStep>(kernels, node)};
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
