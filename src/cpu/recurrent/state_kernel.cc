// Linear attention and causal convolution. A lane is one column of the state, or one channel.

#include "cpu/recurrent/kernel_parts.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Two dot products down each vector of a band: one with a query, and one with a key.
/// `add_row(row)(column, answer, found)` adds a term to either or both, and
/// `complete(column, answer, found)` gets their totals.
template <bool kIsWide, class AddRow, class Complete>
HWY_INLINE void sum_down_band(Index rows, const AddRow& add_row, const Complete& complete) {
  static_assert(kStateBandVectors == 4);
  const Floats zero = Lanes::splat(0);
  Floats answer0 = zero, answer1 = zero, answer2 = zero, answer3 = zero;  // NOLINT(*-isolate-*)
  Floats found0 = zero, found1 = zero, found2 = zero, found3 = zero;      // NOLINT(*-isolate-*)
  for (Index row = 0; row < rows; ++row) {
    const auto add = add_row(row);
    add(0, answer0, found0);
    if constexpr (kIsWide) {
      add(lanes(), answer1, found1);
      add(2 * lanes(), answer2, found2);
      add(3 * lanes(), answer3, found3);
    }
  }
  complete(0, Lanes::add(zero, answer0), Lanes::add(zero, found0));
  if constexpr (kIsWide) {
    complete(lanes(), Lanes::add(zero, answer1), Lanes::add(zero, found1));
    complete(2 * lanes(), Lanes::add(zero, answer2), Lanes::add(zero, found2));
    complete(3 * lanes(), Lanes::add(zero, answer3), Lanes::add(zero, found3));
  }
}

/// A token first decays the state and looks up its key, and then writes its value and looks up its
/// queries. Between the two halves, the band lies densely in `work`.
template <bool kIsWide>
class BandWalk {
 public:
  explicit BandWalk(const StateBand& band) : band_(band) {}

  HWY_INLINE void run() {
    const StateToken* const last = band_.tokens + band_.token_count - 1;
    begin(band_.tokens[0], band_.past);
    for (const StateToken* token = band_.tokens; token < last; ++token) {
      if (band_.queries == 1) {
        end_and_begin(token[0], token[1]);
      } else {
        end(token[0]);
        begin(token[1], band_.present);
      }
    }
    end(*last);
  }

 private:
  HWY_INLINE Index count() const { return kIsWide ? lanes() : band_.columns; }
  HWY_INLINE Index place(Index row, Index column) const {
    return row * band_.stride + band_.first_column + column;
  }
  HWY_INLINE float* work(Index row, Index column) const {
    return band_.work + row * kStateBandVectors * lanes() + column;
  }

  HWY_INLINE void decay(Index row, Index column, Floats element, float factor, float key,
                        Floats& found) const {
    const Floats decayed = Lanes::mul(element, Lanes::splat(factor));
    store(decayed, work(row, column));
    found = Lanes::fma(Lanes::splat(key), decayed, found);
  }
  HWY_INLINE Floats write(Index row, Index column, float key) const {
    return Lanes::fma(Lanes::splat(key), load(written_ + column), load(work(row, column)));
  }
  HWY_INLINE void correct(const StateToken& token, Index column, Floats found) {
    const Floats value = load(token.value + place(0, column), count());
    store(token.corrects ? Lanes::mul(Lanes::splat(token.rate), Lanes::sub(value, found)) : value,
          written_ + column);
  }
  HWY_INLINE void give(const StateToken& token, Index query, Index column, Floats answer) const {
    store(Lanes::mul(answer, Lanes::splat(band_.scale)), token.results + place(query, column),
          count());
  }

  HWY_INLINE void begin(const StateToken token, const float* state) {
    const auto add_row = [&](Index row) {
      return [&, row, factor = token.factors[row], key = token.key[row]](Index column, Floats&,
                                                                         Floats& found) {
        decay(row, column, load(state + place(row, column), count()), factor, key, found);
      };
    };
    sum_down_band<kIsWide>(band_.rows, add_row, [&](Index column, Floats, Floats found) {
      correct(token, column, found);
    });
  }

  /// Leaves the state in `present`.
  HWY_INLINE void end(const StateToken token) {
    for (Index index = 0; index < band_.queries; ++index) {
      const auto add_row = [&](Index row) {
        return [&, row, key = token.key[row], query = token.queries[index * band_.rows + row]](
                   Index column, Floats& answer, Floats&) {
          const Floats element = write(row, column, key);
          store(element, band_.present + place(row, column), count());
          answer = Lanes::fma(Lanes::splat(query), element, answer);
        };
      };
      sum_down_band<kIsWide>(band_.rows, add_row, [&](Index column, Floats answer, Floats) {
        give(token, index, column, answer);
      });
    }
  }

  /// Does in one pass what would take two, for a token with one query.
  HWY_INLINE void end_and_begin(const StateToken token, const StateToken next) {
    const auto add_row = [&](Index row) {
      return [&, row, key = token.key[row], query = token.queries[row], factor = next.factors[row],
              next_key = next.key[row]](Index column, Floats& answer, Floats& found) {
        const Floats element = write(row, column, key);
        answer = Lanes::fma(Lanes::splat(query), element, answer);
        decay(row, column, element, factor, next_key, found);
      };
    };
    sum_down_band<kIsWide>(band_.rows, add_row, [&](Index column, Floats answer, Floats found) {
      give(token, 0, column, answer);
      correct(next, column, found);
    });
  }

  /// A copy, which stores cannot alias.
  StateBand band_;
  /// For each column, the number by which the current token multiplies its key.
  float written_[kStateBandVectors * kMostLanes] = {};
};

}  // namespace

HWY_FLATTEN void follow_tokens(const StateBand& band) {
  if (band.columns > lanes()) {
    BandWalk<true>(band).run();
  } else {
    BandWalk<false>(band).run();
  }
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
