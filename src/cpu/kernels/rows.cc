// Kernels that reduce a contiguous row: sums by rule 3, Softmax, normalisation and quantization.

#include "cpu/kernels/sum.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

float sum(const float* input, Index length) {
  return sum_of(length, [&](Index index, Index count) { return load(input + index, count); });
}

// Whatever a NaN does to the maximum, it makes the total NaN, and with it every output.
void softmax(const float* input, Index length, float* output) {
  Floats largest = Lanes::splat(input[0]);
  for_vectors(length, [&](Index index, Index count) {
    largest = larger(largest, first_lanes(count, load(input + index, count), largest));
  });
  const Floats shift = Lanes::splat(largest_lane(largest));
  const float total = sum_of(length, [&](Index index, Index count) {
    const Floats weights =
        numerics::exp_nonpositive_lanes<Lanes>(Lanes::sub(load(input + index, count), shift));
    store(weights, output + index, count);
    return weights;
  });
  const Floats reciprocal = Lanes::splat(1 / total);
  for_vectors(length, [&](Index index, Index count) {
    store(Lanes::mul(load(output + index, count), reciprocal), output + index, count);
  });
}

void normalize(const float* input, Index length, float epsilon, const Epilogue& epilogue, Index row,
               float* output) {
  const Floats mean = Lanes::splat(sum(input, length) / static_cast<float>(length));
  const auto centred = [&](Index index, Index count) {
    return Lanes::sub(load(input + index, count), mean);
  };
  const float squares = sum_of(length, [&](Index index, Index count) {
    const Floats difference = centred(index, count);
    return Lanes::mul(difference, difference);
  });
  const Floats deviation =
      Lanes::sqrt(Lanes::splat(squares / static_cast<float>(length) + epsilon));
  const Epilogue steps = epilogue;  // A copy, which stores cannot alias.
  for_vectors(length, [&](Index index, Index count) {
    store(finish(steps, row, index, count, Lanes::div(centred(index, count), deviation)),
          output + index, count);
  });
}

HWY_INLINE Floats without_nan(Floats x) {
  return Lanes::select(Lanes::is_nan(x), Lanes::splat(0), x);
}

Range find_range(const float* input, Index length) {
  Floats minimum = Lanes::splat(0);
  Floats maximum = Lanes::splat(0);
  for_vectors(length, [&](Index index, Index count) {
    const Floats x = without_nan(load(input + index, count));
    minimum = smaller(minimum, x);
    maximum = larger(maximum, x);
  });
  return {smallest_lane(minimum), largest_lane(maximum)};
}

void quantize(const float* input, Index length, float scale, float zero_point,
              std::uint8_t* output) {
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  const Floats rounder = Lanes::splat(0x1.8p23F);
  const Integers offset = Lanes::bits(Lanes::sub(rounder, Lanes::splat(zero_point)));
  for_vectors(length, [&](Index index, Index count) {
    const Floats quotient =
        without_nan(Lanes::div(load(input + index, count), Lanes::splat(scale)));
    const Floats bounded =
        smaller(larger(quotient, Lanes::splat(-zero_point)), Lanes::splat(255 - zero_point));
    store_bytes(Lanes::sub_int(Lanes::bits(Lanes::add(bounded, rounder)), offset), output + index,
                count);
  });
}

}  // namespace

void install_rows(Kernels& kernels) {
  kernels.softmax = softmax;
  kernels.normalize = normalize;
  kernels.sum = sum;
  kernels.find_range = find_range;
  kernels.quantize = quantize;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
