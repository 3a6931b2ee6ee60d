// Softmax and LogSoftmax, along the rows of a matrix or down its columns. The hardware's maximum
// will do: whatever it makes of a NaN, that NaN reaches the total, and so every output of its row.

#include "cpu/attention/kernel_parts.h"
#include "cpu/simd/sum.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr float kMasked = -__builtin_inff();

/// Each of a row's three passes waits for a number from the one before. So a pass goes over a group
/// of rows, whose waits overlap, before the next begins. A group stays in the L1 cache.
constexpr Index kMostGroupRows = 16;
constexpr Index kGroupSize = 2048;

/// Columns that go through the passes together: a few cache lines of each row.
constexpr Index kBandWidth = 64;

HWY_INLINE Floats weights_of(Floats scores, Floats shift) {
  return numerics::exp_nonpositive_lanes<Lanes>(Lanes::sub(scores, shift));
}

/// Vectors may overlap, since an element that is met twice changes nothing.
HWY_INLINE float largest_of_stretch(const float* row, Index length) {
  if (length < lanes()) {
    return largest_lane(first_lanes(length, load(row, length), Lanes::splat(kMasked)));
  }
  Floats first = load(row + length - lanes());
  Floats second = first;
  Index index = 0;
  for (; index + 4 * lanes() <= length; index += 4 * lanes()) {
    const auto pair = [&](Index start) {
      return larger(load(row + start), load(row + start + lanes()));
    };
    first = larger(first, pair(index));
    second = larger(second, pair(index + 2 * lanes()));
  }
  for (; index + lanes() < length; index += lanes()) {
    first = larger(first, load(row + index));
  }
  return largest_lane(larger(first, second));
}

HWY_INLINE float largest_of(const float* row, Index length) {
  float largest = largest_of_stretch(row, least(length, kStretch));
  for (Index first = kStretch; first < length; first += kStretch) {
    check_stop();
    const float next = largest_of_stretch(row + first, least(length - first, kStretch));
    largest = largest_lane(larger(Lanes::splat(largest), Lanes::splat(next)));
  }
  return largest;
}

/// Stores a row's weights, and returns their sum.
HWY_INLINE float weigh(const float* input, Index length, float largest, float* output) {
  const Floats shift = Lanes::splat(largest);
  return sum_of(length, [&](Index index, Index count) {
    const Floats weights = weights_of(load(input + index, count), shift);
    store(weights, output + index, count);
    return weights;
  });
}

template <class Element>
HWY_INLINE void map_row(const float* input, Index length, float* output, const Element& element) {
  for_line(length, [&](Index index, Index count) {
    store(element(load(input + index, count)), output + index, count);
  });
}

HWY_INLINE void finish_softmax_row(const Scores& scores, Index row, float largest, float total) {
  float* const output = scores.output + row * scores.stride;
  if (scores.logarithm != nullptr) {
    const Floats log_total = Lanes::splat(scores.logarithm(total));
    map_row(scores.input + row * scores.stride, scores.columns, output,
            [&](Floats x) { return Lanes::sub(Lanes::sub(x, Lanes::splat(largest)), log_total); });
  } else if (total == 0 || (scores.zeroing == Zeroing::kAllNan && __builtin_isnan(total) != 0)) {
    map_row(output, scores.columns, output, [](Floats) { return Lanes::splat(0); });
  } else {
    const Floats reciprocal = Lanes::splat(1 / total);
    map_row(output, scores.columns, output, [&](Floats x) { return Lanes::mul(x, reciprocal); });
  }
}

void softmax_rows(const Scores& given) {
  const Scores scores = given;  // A copy, which stores cannot alias.
  const Index group = greatest(1, least(kMostGroupRows, kGroupSize / scores.columns));
  for (Index first = 0; first < scores.rows; first += group) {
    const Index count = least(group, scores.rows - first);
    float shifts[kMostGroupRows];
    float totals[kMostGroupRows];
    for (Index row = 0; row < count; ++row) {
      const float largest =
          largest_of(scores.input + (first + row) * scores.stride, scores.columns);
      // Unshifted, a fully masked row has a total of 0, which no other row can have.
      shifts[row] = largest == kMasked && scores.zeroing == Zeroing::kFullyMasked ? 0 : largest;
    }
    for (Index row = 0; row < count; ++row) {
      const Index start = (first + row) * scores.stride;
      totals[row] = weigh(scores.input + start, scores.columns, shifts[row], scores.output + start);
    }
    for (Index row = 0; row < count; ++row) {
      finish_softmax_row(scores, first + row, shifts[row], totals[row]);
    }
  }
}

/// Up to kBandWidth columns. A lane is a column, so nothing is ever reduced across lanes.
class ColumnBand {
 public:
  explicit ColumnBand(const Scores& scores) : scores_(scores) {}

  HWY_INLINE void run() {
    find_largest();
    for (Index first = 0; first < scores_.rows; first += kSumBlock) {
      weigh_block(first, least(first + kSumBlock, scores_.rows));
    }
    if (scores_.logarithm != nullptr) {
      subtract_logarithms();
    } else {
      normalize();
    }
  }

 private:
  /// Calls `body(column)` for whole vectors, which this class's own arrays have room for.
  template <class Body>
  HWY_INLINE void for_columns(const Body& body) const {
    for (Index column = 0; column < scores_.columns; column += lanes()) {
      body(column);
    }
  }

  /// Calls `body(row, column, place, count)` for each vector of some rows of the matrix.
  template <class Body>
  HWY_INLINE void for_elements(Index first, Index end, const Body& body) const {
    const Index stride = scores_.stride;
    const Index columns = scores_.columns;
    for (Index row = first; row < end; ++row) {
      check_stop_at<kStretchOfRows>(row);
      for_vectors(columns, [&](Index column, Index count) {
        body(row, column, row * stride + column, count);
      });
    }
  }

  HWY_INLINE void find_largest() {
    for_columns([&](Index column) { store(Lanes::splat(kMasked), largest_ + column); });
    const float* const input = scores_.input;
    for_elements(0, scores_.rows, [&](Index, Index column, Index place, Index count) {
      store(larger(load(largest_ + column), load(input + place, count)), largest_ + column);
    });
  }

  /// Stores and sums one block of rule 3, skipping the partial sums that get no element.
  HWY_INLINE void weigh_block(Index first, Index end) {
    float partials[kSumPartials][kBandWidth];
    const float* const input = scores_.input;
    float* const output = scores_.output;
    for_elements(first, end, [&](Index row, Index column, Index place, Index count) {
      const Floats weights = weights_of(load(input + place, count), load(largest_ + column));
      store(weights, output + place, count);
      float* const partial = partials[row % kSumPartials] + column;
      store(row < first + kSumPartials ? weights : Lanes::add(load(partial), weights), partial);
    });
    const auto add = [&](const float* addend, float* sum) {
      for_columns([&](Index column) {
        store(Lanes::add(load(sum + column), load(addend + column)), sum + column);
      });
    };
    for (Index half = kSumPartials / 2; half > 0; half /= 2) {
      for (Index index = half; index < least(2 * half, end - first); ++index) {
        add(partials[index], partials[index - half]);
      }
    }
    add(partials[0], totals_);
  }

  HWY_INLINE void normalize() {
    for_columns([&](Index column) {
      store(Lanes::div(Lanes::splat(1), load(totals_ + column)), totals_ + column);
    });
    float* const output = scores_.output;
    for_elements(0, scores_.rows, [&](Index, Index column, Index place, Index count) {
      store(Lanes::mul(load(output + place, count), load(totals_ + column)), output + place, count);
    });
  }

  HWY_INLINE void subtract_logarithms() {
    for (Index column = 0; column < scores_.columns; ++column) {
      totals_[column] = scores_.logarithm(totals_[column]);
    }
    const float* const input = scores_.input;
    float* const output = scores_.output;
    for_elements(0, scores_.rows, [&](Index, Index column, Index place, Index count) {
      const Floats shifted = Lanes::sub(load(input + place, count), load(largest_ + column));
      store(Lanes::sub(shifted, load(totals_ + column)), output + place, count);
    });
  }

  Scores scores_;
  float largest_[kBandWidth] = {};
  float totals_[kBandWidth] = {};
};

void softmax_columns(const Scores& scores) {
  for (Index first = 0; first < scores.columns; first += kBandWidth) {
    Scores band = scores;
    band.input += first;
    band.output += first;
    band.columns = least(kBandWidth, scores.columns - first);
    ColumnBand(band).run();
  }
}

}  // namespace

void install_softmax(AttentionKernels& kernels) {
  kernels.softmax_rows = softmax_rows;
  kernels.softmax_columns = softmax_columns;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
