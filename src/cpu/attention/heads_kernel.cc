// What happens to heads on their way into attention: rotation, and rounding for a cache.

#include "cpu/attention/kernel_parts.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

HWY_INLINE void turn(const Rotation& rotation, Index pair, Index count, Floats& x, Floats& y) {
  const Floats cosine = load(rotation.cosines + pair, count);
  const Floats sine = load(rotation.sines + pair, count);
  const Floats first = Lanes::sub(Lanes::mul(cosine, x), Lanes::mul(sine, y));
  y = Lanes::add(Lanes::mul(sine, x), Lanes::mul(cosine, y));
  x = first;
}

HWY_INLINE void turn_halves(const Rotation& rotation, const float* input, float* output) {
  for_vectors(rotation.pairs, [&](Index pair, Index count) {
    Floats x = load(input + pair, count);
    Floats y = load(input + rotation.pairs + pair, count);
    turn(rotation, pair, count, x, y);
    store(x, output + pair, count);
    store(y, output + rotation.pairs + pair, count);
  });
}

HWY_INLINE void copy(const float* input, Index length, float* output) {
  for_vectors(length, [&](Index index, Index count) {
    store(load(input + index, count), output + index, count);
  });
}

HWY_INLINE void turn_neighbours(const Rotation& rotation, const float* input, float* output) {
  const auto turn_whole = [&](Index pair, Index count, const float* source, float* target) {
    Floats x = Lanes::splat(0);
    Floats y = x;
    hn::LoadInterleaved2(FloatTag(), source, x, y);
    turn(rotation, pair, count, x, y);
    hn::StoreInterleaved2(x, y, FloatTag(), target);
  };
  for_vectors(rotation.pairs, [&](Index pair, Index count) {
    if (count == lanes()) {
      turn_whole(pair, count, input + 2 * pair, output + 2 * pair);
      return;
    }
    float padded[2 * kMostLanes] = {};
    copy(input + 2 * pair, 2 * count, padded);
    turn_whole(pair, count, padded, padded);
    copy(padded, 2 * count, output + 2 * pair);
  });
}

void rotate(const Rotation& given, Index heads, Index size, const float* input, Index input_stride,
            float* output, Index output_stride) {
  const Rotation rotation = given;  // A copy, which stores cannot alias.
  const Index turned = 2 * rotation.pairs;
  for (Index head = 0; head < heads; ++head) {
    const float* const source = input + head * input_stride;
    float* const target = output + head * output_stride;
    if (rotation.is_interleaved) {
      turn_neighbours(rotation, source, target);
    } else {
      turn_halves(rotation, source, target);
    }
    copy(source + turned, size - turned, target + turned);
  }
}

/// Adding 2^13 times x's power of two leaves float16's last place as the sum's, and so rounds x.
HWY_INLINE Floats round_to_float16(Floats x) {
  const Floats magnitude = Lanes::abs(x);
  const Floats power =
      Lanes::from_bits(Lanes::bit_and(Lanes::bits(x), Lanes::splat_int(0x7F800000)));
  const Floats bounded = smaller(larger(power, Lanes::splat(0x1p-14F)), Lanes::splat(0x1p16F));
  const Floats rounder = Lanes::mul(bounded, Lanes::splat(0x1p13F));
  const Floats rounded = Lanes::sub(Lanes::add(magnitude, rounder), rounder);
  const auto overflows = Lanes::less_equal(Lanes::splat(0x1p16F), rounded);
  return Lanes::copy_sign(Lanes::select(overflows, Lanes::splat(__builtin_inff()), rounded), x);
}

HWY_INLINE Floats round_to_bfloat16(Floats x) {
  const Integers bits = Lanes::bits(x);
  const Integers is_odd = Lanes::bit_and(Lanes::shift_right(bits, 16), Lanes::splat_int(1));
  const Integers raised = Lanes::add_int(Lanes::add_int(bits, is_odd), Lanes::splat_int(0x7FFF));
  return Lanes::select(Lanes::is_nan(x), x,
                       Lanes::from_bits(Lanes::bit_and(raised, Lanes::splat_int(-0x10000))));
}

void round(HalfFormat format, const float* input, Index length, float* output) {
  for_vectors(length, [&](Index index, Index count) {
    const Floats x = load(input + index, count);
    store(format == HalfFormat::kFloat16 ? round_to_float16(x) : round_to_bfloat16(x),
          output + index, count);
  });
}

}  // namespace

void install_heads(AttentionKernels& kernels) {
  kernels.rotate = rotate;
  kernels.round = round;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
