// Moves the operands of a product into the layouts that its tiles read.

#include <type_traits>

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

HWY_INLINE Floats load_strided(const float* source, Index stride, Index count) {
  constexpr Index kWidestGather = INT32_MAX / kMostLanes / Index{sizeof(float)};
  if (stride == 1) {
    return load(source, count);
  }
  if (stride >= 0 && stride <= kWidestGather) {
    return gather(source, static_cast<std::int32_t>(stride), count);
  }
  float elements[kMostLanes] = {};
  for (Index lane = 0; lane < count; ++lane) {
    elements[lane] = source[lane * stride];
  }
  return load(elements);
}

void pack_floats(const float* source, Index row_stride, Index column_stride, Index depth,
                 Index columns, float* packed) {
  const Index full_width = kPanelVectors * lanes();
  for (Index first = 0; first < columns; first += full_width) {
    const Index count = least(full_width, columns - first);
    const Index width = (count + lanes() - 1) / lanes() * lanes();
    const float* from = source + first * column_stride;
    float* to = packed + first * depth;
    const auto move = [&](Index row, Index column, Index part) {
      store(load_strided(from + row * row_stride + column * column_stride, column_stride, part),
            to + row * width + column);
    };
    // The inner loop follows the source's memory.
    if (column_stride == 1) {
      for (Index row = 0; row < depth; ++row) {
        for_vectors(count, [&](Index column, Index part) { move(row, column, part); });
      }
    } else {
      for_vectors(count, [&](Index column, Index part) {
        for (Index row = 0; row < depth; ++row) {
          move(row, column, part);
        }
      });
    }
  }
}

std::int32_t pack_bytes(const std::uint8_t* __restrict source, Index count, std::uint8_t flip,
                        Word* packed) {
  using Term = std::conditional_t<kTermsPerWord == 4, std::uint8_t, std::uint16_t>;
  auto* __restrict terms = reinterpret_cast<Term*>(packed);
  std::uint32_t sum = 0;
  for (Index index = 0; index < count; ++index) {
    terms[index] = source[index] ^ flip;
    sum += terms[index];
  }
  for (Index index = count; index % kTermsPerWord != 0; ++index) {
    terms[index] = 0;
  }
  return static_cast<std::int32_t>(sum);
}

/// Writes the part of a pixel's terms that is wanted, given runs of them in ascending order.
class PatchWriter {
 public:
  PatchWriter(Index first_term, Index terms, float* row)
      : first_(first_term), last_(first_term + terms), written_(first_term), row_(row) {}

  /// Terms that were skipped on the way to `term` are padding.
  HWY_INLINE void copy(Index term, Index length, const float* source) {
    const Index begin = greatest(term, first_);
    const Index end = least(term + length, last_);
    if (begin < end) {
      pad_up_to(begin);
      for_vectors(end - begin, [&](Index index, Index count) {
        store(load(source + (begin - term) + index, count), row_ + (begin - first_) + index, count);
      });
      written_ = end;
    }
  }

  HWY_INLINE void pad_up_to(Index term) {
    for_vectors(term - written_, [&](Index index, Index count) {
      store(Lanes::splat(0), row_ + (written_ - first_) + index, count);
    });
  }

 private:
  Index first_;
  Index last_;
  Index written_;
  float* row_;
};

void gather_patches(const Images& source, Index first_pixel, Index pixels, Index first_term,
                    Index terms, float* rows, Index stride) {
  const Images images = source;  // A copy, which stores cannot alias.
  const Slide& y = images.y;
  const Slide& x = images.x;
  const Index terms_per_line = x.kernel * images.channels;
  const Index first_line = first_term / terms_per_line;
  const Index last_line = (first_term + terms - 1) / terms_per_line + 1;
  const bool taps_are_adjacent = x.dilation == 1 && images.channels == images.pixel_stride;
  Index output_x = first_pixel % x.output;
  Index output_y = first_pixel / x.output % y.output;
  Index image = first_pixel / x.output / y.output;
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const Taps down = taps_at(y, output_y);
    const Taps across = taps_at(x, output_x);
    const Index run = taps_are_adjacent ? across.last - across.first : 1;
    PatchWriter writer(first_term, terms, rows + pixel * stride);
    for (Index line = greatest(down.first, first_line); line < least(down.last, last_line);
         ++line) {
      const Index start =
          (image * y.input + down.origin + line * y.dilation) * x.input + across.origin;
      for (Index tap = across.first; tap < across.last; tap += run) {
        writer.copy(line * terms_per_line + tap * images.channels, run * images.channels,
                    images.data + (start + tap * x.dilation) * images.pixel_stride);
      }
    }
    writer.pad_up_to(first_term + terms);
    if (++output_x == x.output) {
      output_x = 0;
      if (++output_y == y.output) {
        output_y = 0;
        ++image;
      }
    }
  }
}

}  // namespace

void install_packing(Kernels& kernels) {
  kernels.pack_floats = pack_floats;
  kernels.pack_bytes = pack_bytes;
  kernels.gather_patches = gather_patches;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
