// The integer kernels' table, and its small entries: zero points, depthwise convolution, unpacked
// weights, MaxPool and tables of bytes.

#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

void sum_rows(const Patches& given, Index rows, Index adjacent_bytes, std::int32_t* sums) {
  const Patches patches = given;  // A copy, which stores cannot alias.
  // The last vector of adjacent pieces may be short, and its last word too.
  const Index last = (patches.adjacent_pieces - 1) / lanes() * lanes();
  std::uint8_t flags[kMostLanes * kBytesPerWord] = {};
  __builtin_memset(flags, 1, greatest(adjacent_bytes - last * kBytesPerWord, 0));
  const Integers last_ones = load_words(flags);
  for (Index row = 0; row < rows; ++row) {
    Integers sum = Lanes::splat_int(0);
    for (Index first = 0; first < patches.pieces; first += patches.adjacent_pieces) {
      const std::uint8_t* const bytes = patches.rows[row] + patches.shift + patches.offsets[first];
      for (Index word = 0; word < last; word += lanes()) {
        sum = add_byte_products(load_words(bytes + word * kBytesPerWord),
                                Lanes::splat_int(0x01010101), sum);
      }
      sum = add_byte_products(
          load_words(bytes + last * kBytesPerWord, patches.adjacent_pieces - last), last_ones, sum);
    }
    sums[row] = hn::ReduceSum(IntTag(), sum);
  }
}

void start_sums(const SumOffsets& given, const SumRegion& region) {
  const SumOffsets offsets = given;  // A copy, which stores cannot alias.
  const Index rows = region.rows;
  prefetch_next_columns(offsets.bias, region);
  prefetch_next_columns(offsets.column_sums, region);
  for (Index column = 0; column < region.columns; column += lanes()) {
    std::int32_t* sums = region.sums + column;
    const Index first = region.first_column + column;
    Integers bias = Lanes::splat_int(offsets.bias != nullptr ? offsets.bias[0] : 0);
    if (offsets.bias != nullptr && !offsets.bias_repeats) {
      bias = load(offsets.bias + first, least(lanes(), region.columns - column));
    }
    bias = Lanes::sub_int(bias, Lanes::mul_int(Lanes::splat_int(offsets.row_zero),
                                               load(offsets.column_sums + first)));
    if (offsets.row_zeros == nullptr && offsets.row_sums == nullptr) {
#pragma GCC unroll 4
      for (Index row = 0; row < rows; ++row) {
        store(bias, sums + row * kRegionColumns);
      }
      continue;
    }
    for (Index row = 0; row < rows; ++row) {
      const auto less = [&](Integers sum, const std::int32_t* by_row,
                            const std::int32_t* by_column) {
        return by_row == nullptr ? sum
                                 : Lanes::sub_int(sum, Lanes::mul_int(Lanes::splat_int(by_row[row]),
                                                                      load(by_column + first)));
      };
      store(less(less(bias, offsets.row_zeros, offsets.column_sums), offsets.row_sums,
                 offsets.column_zeros),
            sums + row * kRegionColumns);
    }
  }
}

/// Four rows share each load of a weight.
void add_depthwise(const Patches& patches, const std::int32_t* weights, Index stride,
                   const SumRegion& region) {
  for (Index row = 0; row < region.rows; row += 4) {
    const std::uint8_t* const* rows = patches.rows + row;
    for (Index column = 0; column < region.columns; column += lanes()) {
      const Index channel = region.first_column + column;
      std::int32_t* sums = region.sums + row * kRegionColumns + column;
      Integers first = load(sums);
      Integers second = load(sums + kRegionColumns);
      Integers third = load(sums + 2 * kRegionColumns);
      Integers fourth = load(sums + 3 * kRegionColumns);
      for (Index tap = 0; tap < patches.pieces; ++tap) {
        const Index offset = patches.offsets[tap] + channel;
        const Integers weight = load(weights + tap * stride + channel);
        first = add_int16_products(load_bytes(rows[0] + offset), weight, first);
        second = add_int16_products(load_bytes(rows[1] + offset), weight, second);
        third = add_int16_products(load_bytes(rows[2] + offset), weight, third);
        fourth = add_int16_products(load_bytes(rows[3] + offset), weight, fourth);
      }
      store(first, sums);
      store(second, sums + kRegionColumns);
      store(third, sums + 2 * kRegionColumns);
      store(fourth, sums + 3 * kRegionColumns);
    }
  }
}

/// Two rows share a multiplication, each in one half of the lanes' words.
void add_unpacked(const std::int16_t* factors, const UnpackedRows& given, std::int32_t* sums) {
  const UnpackedRows rows = given;  // A copy, which stores cannot alias.
  const Integers flips = Lanes::splat_int(rows.flip * 0x00010001);
  for (Index first = 0; first < rows.count; first += kUnpackedRowsAtOnce) {
    const std::uint8_t* starts[kUnpackedRowsAtOnce];
    for (Index row = 0; row < kUnpackedRowsAtOnce; ++row) {
      starts[row] = rows.bytes + least(first + row, rows.count - 1) * rows.stride;
    }
    Word pairs[kUnpackedRowsAtOnce / 2];
    for (Index row = 0; row < kUnpackedRowsAtOnce; row += 2) {
      pairs[row / 2] =
          factors[first + row + 1] * 0x10000 + static_cast<std::uint16_t>(factors[first + row]);
    }
    for_vectors(rows.columns, [&](Index column, Index count) __attribute__((always_inline)) {
      Integers sum = load(sums + column);
#pragma GCC unroll 4
      for (Index row = 0; row < kUnpackedRowsAtOnce; row += 2) {
        const Integers both =
            hn::Or(load_bytes(starts[row] + column, count),
                   hn::ShiftLeft<16>(load_bytes(starts[row + 1] + column, count)));
        sum = add_int16_products(hn::Xor(both, flips), Lanes::splat_int(pairs[row / 2]), sum);
      }
      store(sum, sums + column);
    });
  }
}

void largest_bytes(const Patches& patches, Index rows, Index channels, std::uint8_t flip,
                   std::uint8_t* output) {
  const hn::CappedTag<std::uint8_t, kMostVectorBytes> tag;
  const auto width = static_cast<Index>(hn::Lanes(tag));
  for (Index row = 0; row < rows; ++row) {
    for (Index channel = 0; channel < channels; channel += width) {
      auto largest = hn::Zero(tag);
      for (Index tap = 0; tap < patches.pieces; ++tap) {
        largest =
            hn::Max(largest, hn::LoadU(tag, patches.rows[row] + patches.offsets[tap] + channel));
      }
      hn::StoreN(hn::Xor(largest, hn::Set(tag, flip)), tag, output + row * channels + channel,
                 channels - channel);
    }
  }
}

void look_up_bytes(const std::uint8_t* input, Index length, const std::uint8_t* table,
                   std::uint8_t* output) {
  Index index = 0;
#if HWY_TARGET == HWY_AVX2
  // A shuffle looks up 16 entries, and gives 0 for a negative index. So each part of a half of the
  // table is xored with the one before, and a byte collects all the parts up to its own.
  constexpr Index kParts = 16;
  const hn::Repartition<std::int8_t, IntTag> tag;
  const auto width = static_cast<Index>(hn::Lanes(tag));
  const auto part = [&](Index place) {
    return hn::LoadDup128(tag, reinterpret_cast<const std::int8_t*>(table) + place * kParts);
  };
  hn::Vec<decltype(tag)> differences[kParts];
  for (Index place = 0; place < kParts; ++place) {
    differences[place] =
        place % (kParts / 2) == 0 ? part(place) : hn::Xor(part(place), part(place - 1));
  }
  for (; index + width <= length; index += width) {
    auto low = hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(input) + index);
    auto high = hn::Xor(low, hn::Set(tag, INT8_MIN));
    auto result = hn::Zero(tag);
#pragma GCC unroll 8
    for (Index place = 0; place < kParts / 2; ++place) {
      result =
          hn::Xor(result, hn::Xor(hn::TableLookupBytesOr0(differences[place], low),
                                  hn::TableLookupBytesOr0(differences[kParts / 2 + place], high)));
      low = hn::SaturatedSub(low, hn::Set(tag, kParts));
      high = hn::SaturatedSub(high, hn::Set(tag, kParts));
    }
    hn::StoreU(result, tag, reinterpret_cast<std::int8_t*>(output) + index);
  }
#endif
#pragma GCC unroll 4
  for (; index < length; ++index) {
    output[index] = table[input[index]];
  }
}

}  // namespace

const IntegerKernels* integer_kernels() {
  static const IntegerKernels table = [] {
    IntegerKernels kernels{.planned = planned_kernels(),
                           .sum_rows = sum_rows,
                           .start_sums = start_sums,
                           .add_depthwise = add_depthwise,
                           .add_unpacked = add_unpacked,
                           .largest_bytes = largest_bytes,
                           .look_up = look_up_bytes};
    install_integer_product(kernels);
    install_integer_packing(kernels);
    install_quantization(kernels);
    return kernels;
  }();
  return &table;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
