#include "ops/softmax.h"

#include "numerics/math.h"
#include "numerics/sum.h"
#include "ops/axes.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

float weight(float shifted) {
  return numerics::exp_nonpositive(shifted);
}

double weight(double shifted) {
  return numerics::exp(shifted);
}

}  // namespace

template <class T>
void softmax_row(std::int64_t length, std::int64_t stride, const T* input, T* output) {
  T largest = input[0];
  for (std::int64_t index = 1; index < length; ++index) {
    largest = numerics::maximum(largest, input[index * stride]);
  }
  const T total = numerics::sum<T>(length, [&](std::int64_t index) {
    return output[index * stride] = weight(input[index * stride] - largest);
  });
  const T reciprocal = 1 / total;
  for (std::int64_t index = 0; index < length; ++index) {
    output[index * stride] *= reciprocal;
  }
}

template void softmax_row(std::int64_t, std::int64_t, const float*, float*);
template void softmax_row(std::int64_t, std::int64_t, const double*, double*);

Softmax::Softmax(Setup& setup)
    : flattens_(setup.opset() < 13), axis_(setup.integer("axis", flattens_ ? 1 : -1)) {
  setup.expect_inputs(1);
  setup.set_output(0, setup.input(0, kFloatTypes));
}

std::pair<std::size_t, std::size_t> Softmax::row_axes(std::size_t rank) const {
  const std::size_t axis = resolve_axis(axis_, rank);
  return {axis, flattens_ ? rank : axis + 1};
}

void Softmax::infer(Shapes& shapes) const {
  resolve_axis(axis_, shapes.input(0).rank());
  shapes.set_output(0, shapes.input(0));
}

void Softmax::run(Context& context) const {
  const Tensor& input = context.input(0);
  const auto [first, last] = row_axes(input.rank());
  const AxisSplit split = split_at(input.shape(), first, last);
  dispatch_float(input.type(), [&]<class T>() {
    for (std::int64_t row = 0; row < split.outer * split.inner; ++row) {
      const std::int64_t start = row / split.inner * split.length * split.inner + row % split.inner;
      softmax_row(split.length, split.inner, &input.elements<T>()[start],
                  &context.output(0).elements<T>()[start]);
    }
  });
}

void register_softmax(Registry& registry) {
  registry.add<Softmax>("Softmax");
}

}  // namespace samebit::ops
