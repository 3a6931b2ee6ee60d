// Conversions between floats, bytes and the sums of integer products.

#include "cpu/kernels/simd_bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

HWY_INLINE void quantize_vector(Floats x, const Quantization& to, std::uint8_t* output,
                                Index count) {
  const Floats quotient = Lanes::div(x, Lanes::splat(to.scale));
  const Floats bounded = smaller(larger(quotient, Lanes::splat(to.low)), Lanes::splat(to.high));
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  const Floats rounded =
      Lanes::add(hn::IfThenZeroElse(Lanes::is_nan(quotient), bounded), Lanes::splat(0x1.8p23F));
  store_low_bytes(Lanes::add_int(Lanes::bits(rounded), Lanes::splat_int(to.zero_point)), output,
                  count);
}

HWY_INLINE Floats dequantize_vector(const std::uint8_t* input, const Dequantization& from,
                                    Index count) {
  const Integers bytes = hn::Xor(load_bytes(input, count), Lanes::splat_int(from.flip));
  return Lanes::mul(Lanes::to_float(Lanes::sub_int(bytes, Lanes::splat_int(from.zero_point))),
                    Lanes::splat(from.scale));
}

Extremes find_extremes(const float* input, Index length) {
  Floats minimum = Lanes::splat(0);
  Floats maximum = Lanes::splat(0);
  for_vectors(length, [&](Index index, Index count) {
    const Floats x = load(input + index, count);
    const Floats number = hn::IfThenZeroElse(Lanes::is_nan(x), x);
    minimum = smaller(minimum, number);
    maximum = larger(maximum, number);
  });
  return {smallest_lane(minimum), largest_lane(maximum)};
}

HWY_FLATTEN void quantize(const float* input, Index length, Quantization quantization,
                          std::uint8_t* output) {
  for_vectors(length, [&](Index index, Index count) {
    quantize_vector(load(input + index, count), quantization, output + index, count);
  });
}

HWY_FLATTEN void dequantize(const std::uint8_t* input, Index length, Dequantization dequantization,
                            float* output) {
  for_vectors(length, [&](Index index, Index count) {
    store(dequantize_vector(input + index, dequantization, count), output + index, count);
  });
}

HWY_FLATTEN void add_quantized(const std::uint8_t* a, Dequantization from_a, const std::uint8_t* b,
                               Dequantization from_b, Index length, Quantization quantization,
                               std::uint8_t* output) {
  for_vectors(length, [&](Index index, Index count) {
    const Floats sum = Lanes::add(dequantize_vector(a + index, from_a, count),
                                  dequantize_vector(b + index, from_b, count));
    quantize_vector(sum, quantization, output + index, count);
  });
}

HWY_FLATTEN void store_floats(const SumStrip& source, const Epilogue& epilogue, float* output,
                              Index stride) {
  const SumStrip strip = source;  // Copies, which stores cannot alias.
  const Epilogue steps = epilogue;
  for (Index index = 0; index < strip.rows; ++index) {
    const Index row = strip.first_row + index;
    for_vectors(strip.columns, [&](Index place, Index count) {
      const Index column = strip.first_column + place;
      const Floats sums = Lanes::to_float(load(strip.sums + index * kStripColumns + place));
      store(finish(steps, row, column, count, sums), output + row * stride + column, count);
    });
  }
}

HWY_FLATTEN void store_quantized(const SumStrip& source, const Rows& scale, const Rows& bias,
                                 const Quantization& quantization, std::uint8_t* output,
                                 Index stride) {
  const SumStrip strip = source;  // Copies, which stores cannot alias.
  const Quantization to = quantization;
  float scales[kStripColumns];
  float biases[kStripColumns];
  for_vectors(strip.columns, [&](Index place, Index count) {
    const Index column = strip.first_column + place;
    store(load(scale, 0, column, count), scales + place);
    // Adding 0 changes only the sign of a zero, which quantization loses.
    store(bias.data == nullptr ? Lanes::splat(0) : load(bias, 0, column, count), biases + place);
  });
  for (Index row = 0; row < strip.rows; ++row) {
    std::uint8_t* bytes = output + (strip.first_row + row) * stride + strip.first_column;
    for_vectors(strip.columns, [&](Index place, Index count) {
      const Floats sums = Lanes::to_float(load(strip.sums + row * kStripColumns + place));
      quantize_vector(Lanes::add(Lanes::mul(sums, load(scales + place)), load(biases + place)), to,
                      bytes + place, count);
    });
  }
}

}  // namespace

void install_quantization(IntegerKernels& kernels) {
  kernels.store_floats = store_floats;
  kernels.store_quantized = store_quantized;
  kernels.find_extremes = find_extremes;
  kernels.quantize = quantize;
  kernels.dequantize = dequantize;
  kernels.add_quantized = add_quantized;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
