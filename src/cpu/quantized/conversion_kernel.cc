// Conversions between floats, bytes and the sums of integer products.

#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr float kInfinity = __builtin_inff();

/// Adding this rounds to a whole number, and leaves that number in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// The byte is the low one of each lane.
HWY_INLINE Integers round_quotient(Floats quotient, Floats low, Floats high, Integers zero_point) {
  const Floats bounded = smaller(larger(quotient, low), high);
  const Floats rounded =
      Lanes::add(hn::IfThenZeroElse(Lanes::is_nan(quotient), bounded), Lanes::splat(kRounder));
  return Lanes::add_int(Lanes::bits(rounded), zero_point);
}

HWY_INLINE void quantize_vector(Floats x, const Quantization& to, std::uint8_t* output,
                                Index count) {
  store_low_bytes(round_quotient(Lanes::div(x, Lanes::splat(to.scale)), Lanes::splat(to.low),
                                 Lanes::splat(to.high), Lanes::splat_int(to.zero_point)),
                  output, count);
}

/// Quantizes from an estimate of the quotient, which spares the division. An estimate gives the
/// right byte unless it is within its error of a tie; only then are its vectors computed exactly.
///
/// An estimate is the quotient times kOne, plus origin(). As an integer, its high half then counts
/// from the lowest byte, and its low half is its distance above a point just below a tie.
class Estimates {
 public:
  static constexpr float kOne = 0x1p16F;

  /// `reach` bounds each term of a quotient that does not saturate. The definition and an estimate
  /// together round at most ten numbers of that size and four of up to 257, and one to an integer.
  Estimates(const Quantization& to, float reach) : to_(to) {
    const float error = (10 * reach + 4 * 257) * 0x1p-24F * kOne + 1;
    const float lowest = to.low + kRounder - kRounder;
    is_usable_ = error < kOne / 128 && are_moderate(Lanes::splat(to.scale));
    const int margin = is_usable_ ? static_cast<int>(error) + 1 : 0;
    origin_ = (0.5F - lowest) * kOne + static_cast<float>(margin);
    bytes_ = {.window = 2 * margin,
              .first = static_cast<int>(lowest) + to.zero_point,
              .most_steps = static_cast<int>(to.high + kRounder - kRounder - lowest)};
  }

  /// Products and quotients of such scales neither overflow nor underflow.
  static HWY_INLINE bool are_moderate(Floats scales) {
    return hn::AllTrue(FloatTag(), hn::And(Lanes::less(Lanes::splat(0x1p-40F), scales),
                                           Lanes::less(scales, Lanes::splat(0x1p40F))));
  }

  float origin() const { return origin_; }

  /// Stores `length` bytes in each of `rows` rows. `estimate` takes a vector's row and place.
  /// `exact` takes its length too, and gives the numbers to be quantized. Neither may read
  /// `output`.
  template <class Estimate, class Exact>
  HWY_INLINE void store(Index rows, Index length, std::uint8_t* output, Index stride,
                        const Estimate& estimate, const Exact& exact) const {
    const auto store_exactly = [&](Index row, Index first, Index count) {
      for_vectors(count, [&](Index index, Index own) {
        quantize_vector(exact(row, first + index, own), to_, output + row * stride + first + index,
                        own);
      });
    };
    Index place = 0;
    for (; is_usable_ && place + 4 * lanes() <= length; place += 4 * lanes()) {
      for (Index row = 0; row < rows; ++row) {
        const auto fixed = [&](Index vector) __attribute__((always_inline)) {
          return to_fixed_point(estimate(row, place + vector * lanes()));
        };
        if (HWY_UNLIKELY(!store_fixed_point(fixed(0), fixed(1), fixed(2), fixed(3), bytes_,
                                            output + row * stride + place))) {
          store_exactly(row, place, 4 * lanes());
        }
      }
    }
    for (Index row = 0; place < length && row < rows; ++row) {
      store_exactly(row, place, length - place);
    }
  }

 private:
  Quantization to_;
  bool is_usable_;
  float origin_;
  FixedPointBytes bytes_;
};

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
  // NaN gives the zero point. An estimate takes it as 0, which must then be within the bounds.
  const Estimates estimates(quantization,
                            quantization.low <= 0 && quantization.high >= 0 ? 256 : kInfinity);
  const float reciprocal = Estimates::kOne / quantization.scale;
  const auto exact = [&](Index /*row*/, Index place, Index count) {
    return load(input + place, count);
  };
  const auto estimate = [&](Index row, Index place) {
    const Floats x = exact(row, place, lanes());
    const Floats guess =
        estimate_multiply_add(hn::IfThenZeroElse(Lanes::is_nan(x), x), Lanes::splat(reciprocal),
                              Lanes::splat(estimates.origin()));
    // Huge numbers, such as those of a mask, would otherwise count as near a tie.
    return smaller(larger(guess, Lanes::splat(-1)), Lanes::splat(256.5F * Estimates::kOne));
  };
  estimates.store(1, length, output, 0, estimate, exact);
}

HWY_FLATTEN void dequantize(const std::uint8_t* input, Index length, Dequantization dequantization,
                            float* output) {
  for_vectors(length, [&](Index index, Index count) {
    store(dequantize_vector(input + index, dequantization, count), output + index, count);
  });
}

HWY_INLINE Integers unsigned_zero_points(const ElementScales& from, Index place, Index count) {
  const Integers flip = Lanes::splat_int(from.flip);
  return from.zero_points == nullptr ? flip
                                     : hn::Xor(load_bytes(from.zero_points + place, count), flip);
}

HWY_FLATTEN void quantize_each(const float* input, Index length, ElementScales to,
                               std::uint8_t* output) {
  for_vectors(length, [&](Index place, Index count) {
    const Integers zeros = unsigned_zero_points(to, place, count);
    const Floats low = Lanes::negate(Lanes::to_float(zeros));
    store_low_bytes(
        round_quotient(Lanes::div(load(input + place, count), load(to.scales + place, count)), low,
                       Lanes::add(low, Lanes::splat(255)),
                       Lanes::sub_int(zeros, Lanes::splat_int(to.flip))),
        output + place, count);
  });
}

HWY_FLATTEN void dequantize_each(const std::uint8_t* input, Index length, ElementScales from,
                                 float* output) {
  for_vectors(length, [&](Index place, Index count) {
    const Integers bytes = hn::Xor(load_bytes(input + place, count), Lanes::splat_int(from.flip));
    const Integers centred = Lanes::sub_int(bytes, unsigned_zero_points(from, place, count));
    store(Lanes::mul(Lanes::to_float(centred), load(from.scales + place, count)), output + place,
          count);
  });
}

template <bool kMultiplies, bool kFlips>
HWY_FLATTEN void combine_rows(const ByteCombination& given, const std::uint8_t* a,
                              const std::uint8_t* b_rows, Index rows, Index columns,
                              std::uint8_t* output) {
  const ByteCombination how = given;  // A copy, which stores cannot alias.
  const float a_factor = how.from_a.scale / how.to.scale * Estimates::kOne;
  const float b_factor =
      kMultiplies ? a_factor * how.from_b.scale : how.from_b.scale / how.to.scale * Estimates::kOne;
  const bool is_bounded = b_factor < kInfinity &&
                          Estimates::are_moderate(Lanes::splat(how.from_a.scale)) &&
                          Estimates::are_moderate(Lanes::splat(how.from_b.scale));
  const float reach = kMultiplies ? 256 : 255 * (a_factor + b_factor) / Estimates::kOne;
  const Estimates estimates(how.to, is_bounded ? reach : kInfinity);
  const auto start =
      static_cast<float>(estimates.origin() - double{a_factor} * how.from_a.zero_point -
                         double{b_factor} * how.from_b.zero_point);
  const auto term = [](const std::uint8_t* bytes, const Dequantization& from) {
    const Integers loaded = load_bytes(bytes);
    const Integers number = kFlips ? hn::Xor(loaded, Lanes::splat_int(from.flip)) : loaded;
    return Lanes::to_float(kMultiplies ? Lanes::sub_int(number, Lanes::splat_int(from.zero_point))
                                       : number);
  };
  // A byte that repeats is read from a vector of copies, always at place 0.
  std::uint8_t copies[kMostLanes];
  const Index b_places = how.b_repeats ? 0 : -1;
  for (Index row = 0; row < rows; ++row, a += columns, output += columns) {
    const std::uint8_t* b = b_rows + row * how.b_stride;
    if (how.b_repeats) {
      __builtin_memset(copies, *b, sizeof(copies));
      b = copies;
    }
    const auto estimate = [&](Index /*row*/, Index place) {
      const Floats x = term(a + place, how.from_a);
      const Floats y = term(b + (place & b_places), how.from_b);
      return kMultiplies ? estimate_multiply_add(Lanes::mul(x, y), Lanes::splat(b_factor),
                                                 Lanes::splat(estimates.origin()))
                         : estimate_multiply_add(x, Lanes::splat(a_factor),
                                                 estimate_multiply_add(y, Lanes::splat(b_factor),
                                                                       Lanes::splat(start)));
    };
    estimates.store(1, columns, output, 0, estimate, [&](Index /*row*/, Index place, Index count) {
      const Floats x = dequantize_vector(a + place, how.from_a, count);
      const Floats y = dequantize_vector(b + (place & b_places), how.from_b, count);
      return kMultiplies ? Lanes::mul(x, y) : Lanes::add(x, y);
    });
  }
}

void combine_bytes(const ByteCombination& how, const std::uint8_t* a, const std::uint8_t* b,
                   Index rows, Index columns, std::uint8_t* output) {
  // Sums of unsigned bytes, the usual kind, are worth a loop that does not flip.
  const bool flips = how.from_a.flip != 0 || how.from_b.flip != 0;
  const auto add = flips ? combine_rows<false, true> : combine_rows<false, false>;
  (how.multiplies ? combine_rows<true, true> : add)(how, a, b, rows, columns, output);
}

/// For a whole region whose scale and bias do not vary by row, which is the usual case.
template <bool kHasAddend>
HWY_INLINE void store_by_column(const SumRegion& region, const Epilogue& steps, float* output,
                                Index stride) {
  float scales[kRegionColumns];
  float biases[kRegionColumns];
  for (Index place = 0; place < kRegionColumns; place += lanes()) {
    const auto load_or = [&](const Rows& rows, float neutral) {
      return rows.data == nullptr ? Lanes::splat(neutral)
                                  : load(rows, 0, region.first_column + place, lanes());
    };
    store(load_or(steps.scale, 1), scales + place);
    store(load_or(steps.bias, -0.0F), biases + place);
  }
  for (Index index = 0; index < region.rows; ++index) {
    const Index row = region.first_row + index;
    const std::int32_t* const sums = region.sums + index * kRegionColumns;
    const Index addend = row * steps.addend.stride + region.first_column;
    float* const floats = output + row * stride + region.first_column;
#pragma GCC unroll 8
    for (Index place = 0; place < kRegionColumns; place += lanes()) {
      const Floats x =
          Lanes::add(Lanes::mul(Lanes::to_float(load(sums + place)), load(scales + place)),
                     load(biases + place));
      if constexpr (kHasAddend) {
        store(Lanes::add(x, load(steps.addend.data + addend + place)), floats + place);
      } else {
        store(x, floats + place);
      }
    }
  }
}

HWY_FLATTEN void store_floats(const SumRegion& source, const Epilogue& epilogue, float* output,
                              Index stride) {
  const SumRegion region = source;  // Copies, which stores cannot alias.
  const Epilogue steps = epilogue;
  if (region.columns == kRegionColumns && steps.scale.stride == 0 && steps.bias.stride == 0 &&
      !steps.addend.repeats && !steps.clamps) {
    steps.addend.data == nullptr ? store_by_column<false>(region, steps, output, stride)
                                 : store_by_column<true>(region, steps, output, stride);
    return;
  }
  for (Index index = 0; index < region.rows; ++index) {
    const Index row = region.first_row + index;
    for_vectors(region.columns, [&](Index place, Index count) {
      const Index column = region.first_column + place;
      const Floats sums = Lanes::to_float(load(region.sums + index * kRegionColumns + place));
      store(finish(steps, row, column, count, sums), output + row * stride + column, count);
    });
  }
}

HWY_FLATTEN void store_scaled(const SumRegion& source, const SumScales& given, float* output,
                              Index stride) {
  const SumRegion region = source;  // Copies, which stores cannot alias.
  const SumScales scales = given;
  for (Index index = 0; index < region.rows; ++index) {
    const Index row = region.first_row + index;
    for_vectors(region.columns, [&](Index place, Index count) {
      const Index column = region.first_column + place;
      const Floats scale = Lanes::mul(load(scales.by_row, row, column, count),
                                      load(scales.by_column, row, column, count));
      const Floats scaled =
          Lanes::mul(Lanes::to_float(load(region.sums + index * kRegionColumns + place)), scale);
      store(scales.bias.data == nullptr ? scaled
                                        : Lanes::add(scaled, load(scales.bias, row, column, count)),
            output + row * stride + column, count);
    });
  }
}

HWY_FLATTEN void store_quantized(const SumRegion& source, const Rows& scale, const Rows& bias,
                                 const Quantization& quantization, std::uint8_t* output,
                                 Index stride) {
  const SumRegion region = source;  // Copies, which stores cannot alias.
  float scales[kRegionColumns];
  float biases[kRegionColumns];
  float factors[kRegionColumns];
  float starts[kRegionColumns];
  bool is_bounded = true;
  Floats shifts = Lanes::splat(0);
  prefetch_next_columns(scale.data, region);
  const Floats unit = Lanes::splat(quantization.scale / Estimates::kOne);
  for_vectors(region.columns, [&](Index place, Index count) {
    const Index column = region.first_column + place;
    const Floats given = first_lanes(count, load(scale, 0, column, count), Lanes::splat(1));
    store(given, scales + place);
    store(Lanes::div(given, unit), factors + place);
    // Adding 0 changes only the sign of a zero, which quantization loses.
    const Floats addends = bias.data == nullptr
                               ? Lanes::splat(0)
                               : first_lanes(count, load(bias, 0, column, count), Lanes::splat(0));
    store(addends, biases + place);
    const Floats steps = Lanes::div(addends, unit);
    store(steps, starts + place);
    shifts = larger(shifts, hn::Abs(steps));
    is_bounded = is_bounded && Estimates::are_moderate(given) &&
                 hn::AllFalse(FloatTag(), Lanes::is_nan(steps));
  });
  // Beyond 256 the byte is saturated, unless the bias cancels that much more of the product.
  const Estimates estimates(quantization,
                            is_bounded ? 256 + largest_lane(shifts) / Estimates::kOne : kInfinity);
  for_vectors(region.columns, [&](Index place, Index /*count*/) {
    store(Lanes::add(load(starts + place), Lanes::splat(estimates.origin())), starts + place);
  });
  const auto sums = [&](Index row, Index place) {
    return Lanes::to_float(load(region.sums + row * kRegionColumns + place));
  };
  estimates.store(
      region.rows, region.columns, output + region.first_row * stride + region.first_column, stride,
      [&](Index row, Index place) {
        return estimate_multiply_add(sums(row, place), load(factors + place), load(starts + place));
      },
      [&](Index row, Index place, Index /*count*/) {
        return Lanes::add(Lanes::mul(sums(row, place), load(scales + place)), load(biases + place));
      });
}

}  // namespace

void install_quantization(IntegerKernels& kernels) {
  kernels.store_floats = store_floats;
  kernels.store_scaled = store_scaled;
  kernels.store_quantized = store_quantized;
  kernels.find_extremes = find_extremes;
  kernels.quantize = quantize;
  kernels.dequantize = dequantize;
  kernels.quantize_each = quantize_each;
  kernels.dequantize_each = dequantize_each;
  kernels.combine_bytes = combine_bytes;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
