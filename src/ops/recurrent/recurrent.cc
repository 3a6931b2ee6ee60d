#include "ops/recurrent/recurrent.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "base/stoppable.h"
#include "numerics/activations.h"
#include "ops/core/arguments.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

/// An activation's name, and the defaults of the parameters that it has.
struct NamedActivation {
  std::string_view name;
  Activation::Kind kind;
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr std::array<NamedActivation, 11> kActivations = {{
    {"Relu", Activation::kRelu},
    {"Tanh", Activation::kTanh},
    {"Sigmoid", Activation::kSigmoid},
    {"Affine", Activation::kAffine, 1, 0},
    {"LeakyRelu", Activation::kLeakyRelu, 0.01F},
    {"ThresholdedRelu", Activation::kThresholdedRelu, 1},
    {"ScaledTanh", Activation::kScaledTanh, 1, 1},
    {"HardSigmoid", Activation::kHardSigmoid, 0.2F, 0.5F},
    {"Elu", Activation::kElu, 1},
    {"Softsign", Activation::kSoftsign},
    {"Softplus", Activation::kSoftplus},
}};

char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Exporters differ in how they capitalise the names.
const NamedActivation& find_activation(std::string_view name) {
  std::vector<std::string> names;
  for (const NamedActivation& known : kActivations) {
    if (std::ranges::equal(known.name, name, {}, to_lower, to_lower)) {
      return known;
    }
    names.emplace_back(known.name);
  }
  fail(ErrorCode::kUnsupported, "the activation {} is not one of {}", quote(name), join(names));
}

/// A list of parameters, from which each activation that has the parameter takes the next.
class Parameters {
 public:
  Parameters(Setup& setup, std::string_view attribute)
      : values_(setup.find<std::vector<float>>(attribute).value_or(std::vector<float>())) {}

  float take(std::optional<float> fallback) {
    return fallback && next_ < values_.size() ? values_[next_++] : fallback.value_or(0);
  }

 private:
  std::vector<float> values_;
  std::size_t next_ = 0;
};

std::vector<Activation> read_activations(Setup& setup) {
  Parameters alphas(setup, "activation_alpha");
  Parameters betas(setup, "activation_beta");
  std::vector<Activation> activations;
  if (const auto names = setup.find<std::vector<std::string>>("activations")) {
    for (const std::string& name : *names) {
      const NamedActivation& known = find_activation(name);
      activations.push_back({known.kind, alphas.take(known.alpha), betas.take(known.beta)});
    }
  }
  return activations;
}

}  // namespace

template <class T>
T Activation::operator()(T x) const {
  switch (kind) {
    case kRelu:
      return numerics::maximum<T>(x, 0);
    case kTanh:
      return numerics::tanh(x);
    case kSigmoid:
      return numerics::sigmoid(x);
    case kAffine:
      return alpha * x + beta;
    case kLeakyRelu:
      return numerics::leaky_relu<T>(x, alpha);
    case kThresholdedRelu:
      return x < alpha ? 0 : x;
    case kScaledTanh:
      return alpha * numerics::tanh(beta * x);
    case kHardSigmoid:
      return numerics::hard_sigmoid<T>(x, alpha, beta);
    case kElu:
      return numerics::elu<T>(x, alpha);
    case kSoftsign:
      return numerics::softsign(x);
    case kSoftplus:
      break;
  }
  return numerics::softplus(x);
}

template float Activation::operator()(float) const;
template double Activation::operator()(double) const;

void expect_sequence_lengths(std::span<const std::int32_t> lengths, std::int64_t steps) {
  for (const std::int32_t length : lengths) {
    if (length < 0 || length > steps) {
      fail(ErrorCode::kRunFailed, "sequence_lens holds {}, but X has {} steps", length, steps);
    }
  }
}

Recurrent::Recurrent(Setup& setup, std::int64_t gates,
                     std::initializer_list<Activation::Kind> default_activations,
                     bool has_quantized_weights)
    : gates_(gates),
      has_quantized_weights_(has_quantized_weights),
      direction_(setup.choice<Direction>("direction", {"forward", "reverse", "bidirectional"})),
      is_batch_major_(setup.flag("layout")),
      hidden_size_(setup.find<std::int64_t>("hidden_size")),
      clip_(setup.find<float>("clip")),
      activations_(read_activations(setup)) {
  if (setup.opset() < 7) {
    setup.ignore("output_sequence");
  }
  if (clip_ && (std::isnan(*clip_) || *clip_ < 0)) {
    fail(ErrorCode::kInvalidModel, "attribute 'clip' is {}, but must be at least 0", *clip_);
  }
  std::vector<Activation> defaults;
  for (std::int64_t direction = 0; direction < directions(); ++direction) {
    for (const Activation::Kind kind : default_activations) {
      defaults.push_back({kind});
    }
  }
  if (activations_.empty()) {
    activations_ = defaults;
  } else if (activations_.size() != defaults.size()) {
    fail(ErrorCode::kInvalidModel,
         "attribute 'activations' has {} names, but needs {}: {} for each direction",
         activations_.size(), defaults.size(), default_activations.size());
  }
  has_default_activations_ =
      std::ranges::equal(activations_, defaults, {}, &Activation::kind, &Activation::kind);

  const ElementType type = setup.input(kX, kFloatTypes);
  const TypeSet weight_types = has_quantized_weights ? kByteTypes : TypeSet{type};
  setup.input(kW, weight_types);
  setup.input(kR, weight_types);
  setup.optional_input(kBias, {type});
  setup.optional_input(kSequenceLengths, {ElementType::kInt32});
  setup.optional_input(kInitialHidden, {type});
  setup.set_output(0, type);
  setup.set_output(1, type);
}

RecurrentSizes Recurrent::sizes(const Shapes& shapes) const {
  const Shape& x = shapes.input(kX);
  return {x[is_batch_major_ ? 1 : 0], x[is_batch_major_ ? 0 : 1], x[2],
          shapes.input(kR)[has_quantized_weights_ ? 1 : 2]};
}

Shape Recurrent::state_shape(const RecurrentSizes& sizes) const {
  return is_batch_major_ ? Shape{sizes.batch, directions(), sizes.hidden}
                         : Shape{directions(), sizes.batch, sizes.hidden};
}

void Recurrent::infer(Shapes& shapes) const {
  if (shapes.input(kX).rank() != 3 || shapes.input(kR).rank() != 3) {
    fail(ErrorCode::kRunFailed, "X has shape {} and R has shape {}, but both must have rank 3",
         shapes.input(kX), shapes.input(kR));
  }
  const RecurrentSizes size = sizes(shapes);
  if (hidden_size_ && *hidden_size_ != size.hidden) {
    fail(ErrorCode::kRunFailed, "attribute 'hidden_size' is {}, but R has shape {}", *hidden_size_,
         shapes.input(kR));
  }
  const std::int64_t units = gates_ * size.hidden;
  const auto weight_shape = [&](std::int64_t terms) {
    return has_quantized_weights_ ? Shape{directions(), terms, units}
                                  : Shape{directions(), units, terms};
  };
  expect_shape(shapes, kR, weight_shape(size.hidden), "R");
  expect_shape(shapes, kW, weight_shape(size.input + appended_inputs(shapes)), "W");
  expect_shape(shapes, kBias, {directions(), 2 * units}, "B");
  expect_shape(shapes, kSequenceLengths, {size.batch}, "sequence_lens");
  expect_shape(shapes, kInitialHidden, state_shape(size), "initial_h");
  shapes.set_output(0, is_batch_major_ ? Shape{size.batch, size.steps, directions(), size.hidden}
                                       : Shape{size.steps, directions(), size.batch, size.hidden});
  shapes.set_output(1, state_shape(size));
}

const Activation& Recurrent::activation(std::int64_t direction, std::size_t index) const {
  return activations_[activations_.size() / directions() * direction + index];
}

Recurrent::Sequence Recurrent::sequence(const RecurrentSizes& sizes, std::int64_t direction,
                                        std::int64_t row, std::int64_t length) const {
  Sequence result{direction, length};
  if (is_batch_major_) {
    result.input_offset = row * sizes.steps * sizes.input;
    result.input_stride = sizes.input;
    result.output_offset = (row * sizes.steps * directions() + direction) * sizes.hidden;
    result.output_stride = directions() * sizes.hidden;
    result.state_offset = (row * directions() + direction) * sizes.hidden;
  } else {
    result.input_offset = row * sizes.input;
    result.input_stride = sizes.batch * sizes.input;
    result.output_offset = (direction * sizes.batch + row) * sizes.hidden;
    result.output_stride = directions() * sizes.batch * sizes.hidden;
    result.state_offset = result.output_offset;
  }
  if (runs_backward(direction)) {
    result.input_offset += (length - 1) * result.input_stride;
    result.input_stride = -result.input_stride;
    result.output_offset += (length - 1) * result.output_stride;
    result.output_stride = -result.output_stride;
  }
  return result;
}

void Recurrent::for_each_sequence(Context& context, FunctionRef<void(const Sequence&)> body) const {
  const RecurrentSizes size = sizes(context.shapes());
  std::span<const std::int32_t> lengths;
  if (context.has_input(kSequenceLengths)) {
    lengths = context.input(kSequenceLengths).elements<std::int32_t>();
  }
  expect_sequence_lengths(lengths, size.steps);
  if (context.has_output(0)) {
    fill_with_zeros(context.output(0));
  }
  const double cost = static_cast<double>(size.steps) *
                      static_cast<double>(context.input(kW).size() + context.input(kR).size());
  const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t row = index % size.batch;
      body(sequence(size, index / size.batch, row, lengths.empty() ? size.steps : lengths[row]));
    }
  };
  context.threads().for_ranges(directions() * size.batch, cost, visit);
}

}  // namespace samebit::ops
