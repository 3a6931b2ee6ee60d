// The bounds that say where a product of bytes may add up its terms in 16 bits.
//
// AVX2 multiplies bytes only into sums of 16 bits, and widening those costs as much again. Such a
// sum is exact while the largest activation, times the total of its positive weights or of its
// negative ones, is below 2^15. Both weights and activations are mostly far smaller than their
// types allow, so that this usually holds for a run of several words, which are then widened once.

#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

#if HWY_TARGET == HWY_AVX2
using ShortTag = hn::Repartition<std::int16_t, IntTag>;
using Shorts = hn::Vec<ShortTag>;

/// `weights` has `vectors` vectors for each of `words` words.
void find_block_limits(const Word* weights, Index words, Index vectors, std::uint8_t* limits) {
  const hn::Repartition<std::int8_t, IntTag> tag;
  const auto ones = hn::Set(hn::RebindToUnsigned<decltype(tag)>(), 1);
  Shorts largest[kBlockBounds] = {};
  for (Index vector = 0; vector < vectors; ++vector) {
    Shorts positive[kBlockBounds];
    Shorts negative[kBlockBounds];
#pragma GCC unroll 8
    for (Index word = 0; word < kBlockWords; ++word) {
      const auto bytes = word < words
                             ? hn::BitCast(tag, load(weights + (word * vectors + vector) * lanes()))
                             : hn::Zero(tag);
      positive[kBlockWords + word] =
          hn::SatWidenMulPairwiseAdd(ShortTag(), ones, hn::Max(bytes, hn::Zero(tag)));
      negative[kBlockWords + word] =
          hn::SatWidenMulPairwiseAdd(ShortTag(), ones, hn::Min(bytes, hn::Zero(tag)));
    }
#pragma GCC unroll 8
    for (Index run = kBlockWords - 1; run > 0; --run) {
      positive[run] = hn::Add(positive[2 * run], positive[2 * run + 1]);
      negative[run] = hn::Add(negative[2 * run], negative[2 * run + 1]);
    }
#pragma GCC unroll 16
    for (Index run = 1; run < kBlockBounds; ++run) {
      largest[run] = hn::Max(largest[run], hn::Max(positive[run], hn::Neg(negative[run])));
    }
  }
  std::int32_t totals[kBlockBounds] = {};
#pragma GCC unroll 16
  for (Index run = 1; run < kBlockBounds; ++run) {
    totals[run] = hn::ReduceMax(ShortTag(), largest[run]);
  }
  for (Index run = 0; run < kBlockBounds; run += lanes()) {
    // A total of 128 is safe with any activation.
    const Floats total = Lanes::to_float(hn::Max(load(totals + run), Lanes::splat_int(128)));
    store_low_bytes(hn::ConvertTo(IntTag(), Lanes::div(Lanes::splat(INT16_MAX), total)),
                    limits + run, lanes());
  }
  for (Index word = words; word < kBlockWords; ++word) {
    for (Index run = kBlockWords + word; run > 0; run /= 2) {
      limits[run] = 0;
    }
  }
}

void find_limits(const Word* weights, Index depth, Index vectors, std::uint8_t* limits) {
  for (Index first = 0; first < depth; first += kBlockWords) {
    find_block_limits(weights + first * vectors * lanes(), least(kBlockWords, depth - first),
                      vectors, limits + first / kBlockWords * kBlockBounds);
  }
}

/// The largest byte of any row, in each of `count` adjacent words. It is at least 1.
HWY_INLINE Integers find_word_peaks(const Patches& patches, Index rows, Index word, Index count) {
  const hn::Repartition<std::uint8_t, IntTag> tag;
  const Index offset = patches.shift + patches.offsets[word];
  auto peaks = hn::Set(tag, 1);
  for (Index row = 0; row < rows; ++row) {
    const std::uint8_t* bytes = patches.rows[row] + offset;
    peaks = hn::Max(peaks, count == lanes() ? hn::LoadU(tag, bytes)
                                            : hn::LoadN(tag, bytes, count * kBytesPerWord));
  }
  for (const int shift : {16, 8}) {
    peaks =
        hn::Max(peaks, hn::BitCast(tag, hn::ShiftRightSame(hn::BitCast(IntTag(), peaks), shift)));
  }
  return hn::BitCast(IntTag(), peaks);
}

void find_peaks(const Patches& patches, Index rows, Index adjacent_words, std::uint8_t* peaks) {
  const Index blocks = (patches.pieces + kBlockWords - 1) / kBlockWords;
  __builtin_memset(peaks, 1, blocks * kBlockBounds);
  for (Index first = 0; first < patches.pieces; first += adjacent_words) {
    for (Index word = first; word < first + adjacent_words;) {
      const Index place = word % kBlockWords;
      const Index count = least(kBlockWords - place, first + adjacent_words - word);
      std::uint8_t* target = peaks + word / kBlockWords * kBlockBounds + kBlockWords + place;
      if (count == lanes()) {
        store_low_bytes(find_word_peaks(patches, rows, word, lanes()), target, lanes());
      } else {
        store_low_bytes(find_word_peaks(patches, rows, word, count), target, count);
      }
      word += count;
    }
  }
  for (std::uint8_t* block = peaks; block != peaks + blocks * kBlockBounds; block += kBlockBounds) {
    for (Index run = kBlockWords - 1; run > 0; --run) {
      block[run] = static_cast<std::uint8_t>(greatest(block[2 * run], block[2 * run + 1]));
    }
  }
}
#else
void find_limits(const Word* /*weights*/, Index /*depth*/, Index /*vectors*/,
                 std::uint8_t* /*limits*/) {}

void find_peaks(const Patches& /*patches*/, Index /*rows*/, Index /*adjacent_words*/,
                std::uint8_t* /*peaks*/) {}
#endif

}  // namespace

void install_integer_bounds(IntegerKernels& kernels) {
  kernels.find_limits = find_limits;
  kernels.find_peaks = find_peaks;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
