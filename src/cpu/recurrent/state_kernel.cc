// Linear attention and causal convolution. A lane is one column of the state, or one channel.

#include "cpu/recurrent/kernel_parts.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// For each vector of a band, starts a sum at +0, passes it through `add_row(row)(column, sum)`
/// for all rows, and gives `complete(column, total)` the dot product that this makes.
template <bool kIsWide, class AddRow, class Complete>
HWY_INLINE void sum_down_band(Index rows, const AddRow& add_row, const Complete& complete) {
  static_assert(kStateBandVectors == 4);
  const Floats zero = Lanes::splat(0);
  Floats first = zero;
  Floats second = zero;
  Floats third = zero;
  Floats fourth = zero;
  for (Index row = 0; row < rows; ++row) {
    const auto add = add_row(row);
    first = add(0, first);
    if constexpr (kIsWide) {
      second = add(lanes(), second);
      third = add(2 * lanes(), third);
      fourth = add(3 * lanes(), fourth);
    }
  }
  complete(0, Lanes::add(zero, first));
  if constexpr (kIsWide) {
    complete(lanes(), Lanes::add(zero, second));
    complete(2 * lanes(), Lanes::add(zero, third));
    complete(3 * lanes(), Lanes::add(zero, fourth));
  }
}

/// A token takes two passes. The first decays the state and looks up the key. The second writes the
/// value and looks up the first query. Between tokens, the band lies densely in `work`.
template <bool kIsWide>
HWY_FLATTEN void follow_band(const StateBand band) {
  const Index count = kIsWide ? lanes() : band.columns;
  const Index width = kStateBandVectors * lanes();
  for (Index index = 0; index < band.token_count; ++index) {
    const StateToken token = band.tokens[index];
    const bool is_last = index + 1 == band.token_count;
    const float* before = index == 0 ? band.past + band.first_column : band.work;
    const Index before_stride = index == 0 ? band.stride : width;
    float* after = is_last ? band.present + band.first_column : band.work;
    const Index after_stride = is_last ? band.stride : width;

    float written[kStateBandVectors * kMostLanes];
    sum_down_band<kIsWide>(
        band.rows,
        [&](Index row) {
          return [&, row, factor = token.factors[row], key = token.key[row]](Index column,
                                                                             Floats sum) {
            const Floats decayed = Lanes::mul(load(before + row * before_stride + column, count),
                                              Lanes::splat(factor));
            store(decayed, band.work + row * width + column);
            return Lanes::fma(Lanes::splat(key), decayed, sum);
          };
        },
        [&](Index column, Floats found) {
          const Floats value = load(token.value + band.first_column + column, count);
          store(token.corrects ? Lanes::mul(Lanes::splat(token.rate), Lanes::sub(value, found))
                               : value,
                written + column);
        });

    float* results = token.results + band.first_column;
    const auto store_result = [&](Index column, Floats total) {
      store(Lanes::mul(total, Lanes::splat(band.scale)), results + column, count);
    };
    sum_down_band<kIsWide>(
        band.rows,
        [&](Index row) {
          return
              [&, row, key = token.key[row], query = token.queries[row]](Index column, Floats sum) {
                const Floats element = Lanes::fma(Lanes::splat(key), load(written + column),
                                                  load(band.work + row * width + column));
                store(element, after + row * after_stride + column, count);
                return Lanes::fma(Lanes::splat(query), element, sum);
              };
        },
        store_result);
    for (Index other = 1; other < band.queries; ++other) {
      results += band.stride;
      sum_down_band<kIsWide>(
          band.rows,
          [&](Index row) {
            return
                [&, row, query = token.queries[other * band.rows + row]](Index column, Floats sum) {
                  return Lanes::fma(Lanes::splat(query),
                                    load(after + row * after_stride + column, count), sum);
                };
          },
          store_result);
    }
  }
}

}  // namespace

void follow_tokens(const StateBand& band) {
  (band.columns > lanes() ? follow_band<true> : follow_band<false>)(band);
}

HWY_FLATTEN void convolve_causally(const CausalWindow& source) {
  const CausalWindow window = source;  // A copy, which stores cannot alias.
  for_vectors(window.channels, [&](Index channel, Index count) {
    const Floats zero = Lanes::splat(0);
    Floats sum = zero;
    for (Index tap = 0; tap < window.taps; ++tap) {
      const Index row = window.first_row + tap * window.dilation;
      const float* rows = row < 0 ? window.past_end : window.input;
      sum = Lanes::fma(rows == nullptr ? zero : load(rows + row * window.stride + channel, count),
                       load(window.weights + tap * window.stride + channel, count), sum);
    }
    sum = Lanes::add(zero, sum);
    if (window.bias != nullptr) {
      sum = Lanes::add(sum, load(window.bias + channel, count));
    }
    store(window.applies_silu ? Lanes::mul(sum, numerics::sigmoid_lanes<Lanes>(sum)) : sum,
          window.output + channel, count);
  });
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
