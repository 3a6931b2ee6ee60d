// Normalises rows. The mean, the deviation and the results each wait for the one before, through a
// sum of lanes, a division and a root. So each is found for several rows, whose waits overlap.

#include "cpu/reduce/normalization_kernels.h"

#include "cpu/simd/sum.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr Index kMostRowsAtOnce = 8;

/// The floats of the rows that go together, which leave room in the L1 cache for their results.
constexpr Index kElementsAtOnce = 2048;

void add_skip(const NormalizedRows& rows, Index row) {
  const float* input = rows.input + row * rows.length;
  const float* bias = rows.bias;
  const Rows skip = rows.skip;
  float* sum = rows.sum + row * rows.length;
  for_line(rows.length, [&](Index index, Index count) {
    const Floats x = load(input + index, count);
    store(Lanes::add(bias == nullptr ? x : Lanes::add(x, load(bias + index, count)),
                     load(skip, row, index, count)),
          sum + index, count);
  });
}

HWY_INLINE float mean_of(const float* x, Index length) {
  return sum_of(length, [&](Index index, Index count) { return load(x + index, count); }) /
         static_cast<float>(length);
}

HWY_INLINE float variance_of(const float* x, Index length, float mean) {
  const Floats centre = Lanes::splat(mean);
  const float squares = sum_of(length, [&](Index index, Index count) {
    const Floats difference = Lanes::sub(load(x + index, count), centre);
    return Lanes::mul(difference, difference);
  });
  return squares / static_cast<float>(length);
}

/// Elements that share their statistics and a row of the epilogue.
struct Run {
  const float* x;
  float* y;
  Index length;
  Index row;
  float mean;
  float variance;
};

/// The epilogue is a copy, which stores cannot alias.
HWY_INLINE void write_with(const NormalizedRows& rows, const Epilogue epilogue, const Run run) {
  const Floats mean = Lanes::splat(run.mean);
  const Floats deviation = Lanes::sqrt(Lanes::splat(run.variance + rows.epsilon));
  const auto write_each = [&](const auto& standardise) {
    for_line(run.length, [&](Index index, Index count) {
      store(finish(epilogue, run.row, index, count, standardise(load(run.x + index, count))),
            run.y + index, count);
    });
  };
  if (rows.method == Standardising::kUncentredByReciprocal) {
    const Floats reciprocal = Lanes::div(Lanes::splat(1), deviation);
    write_each([&](Floats x) { return Lanes::mul(x, reciprocal); });
  } else {
    write_each([&](Floats x) { return Lanes::div(Lanes::sub(x, mean), deviation); });
  }
}

HWY_NOINLINE HWY_FLATTEN void write(const NormalizedRows& rows, const Run& run) {
  const Epilogue& epilogue = rows.epilogue;
  const auto varies = [](const Rows& operand) {
    return operand.data != nullptr && !operand.repeats;
  };
  const bool is_usual =
      varies(epilogue.scale) && epilogue.addend.data == nullptr && !epilogue.clamps;
  // The usual epilogues get loops of their own, from which the compiler can drop every branch.
  // NOLINTNEXTLINE(bugprone-branch-clone)
  if (is_usual && varies(epilogue.bias)) {
    write_with(rows, epilogue, run);
  } else if (is_usual && epilogue.bias.data == nullptr) {
    write_with(rows, epilogue, run);
  } else {
    write_with(rows, epilogue, run);
  }
}

HWY_FLATTEN void normalize(const NormalizedRows& rows, Index first, Index last) {
  const Index length = rows.length;
  const Index at_once = greatest(1, least(kMostRowsAtOnce, kElementsAtOnce / length));
  const float* x = rows.skip.data == nullptr ? rows.input : rows.sum;
  for (; first < last; first += at_once) {
    const Index count = least(at_once, last - first);
    Run runs[kMostRowsAtOnce];
    for (Index index = 0; index < count; ++index) {
      const Index row = first + index;
      if (rows.skip.data != nullptr) {
        add_skip(rows, row);
      }
      const float* start = x + row * length;
      runs[index] = {start, rows.output + row * length, length, row,
                     rows.method == Standardising::kCentred ? mean_of(start, length) : 0};
    }
    for (Run* run = runs; run != runs + count; ++run) {
      run->variance = variance_of(run->x, length, run->mean);
    }
    for (const Run* run = runs; run != runs + count; ++run) {
      if (rows.channels == 0) {
        write(rows, *run);
        continue;
      }
      Index channel = run->row * (length / rows.channel_length) % rows.channels;
      for (Index start = 0; start < length; start += rows.channel_length) {
        if (start % kStretch < rows.channel_length && start > kStretch) {
          check_stop();
        }
        write(rows, {run->x + start, run->y + start, rows.channel_length, channel++, run->mean,
                     run->variance});
      }
    }
  }
}

}  // namespace

const NormalizationKernels* normalization_kernels() {
  static const NormalizationKernels kernels{normalize};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
