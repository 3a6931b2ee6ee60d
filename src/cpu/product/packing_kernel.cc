// Moves the operands of a product into the layouts that its tiles read.

#include "cpu/simd/common.h"
#include "cpu/simd/packing.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Floats at any address.
struct Source {
  const char* bytes;
  Index row_stride;
  Index column_stride;

  HWY_INLINE const char* at(Index row, Index column) const {
    return bytes + (row * row_stride + column * column_stride) * Index{sizeof(float)};
  }
};

HWY_INLINE Floats load_columns(const Source& source, Index row, Index column, Index count) {
  if (source.column_stride == 1 && count == lanes()) {
    return load_misaligned(source.at(row, column));
  }
  float elements[kMostLanes] = {};
  if (count == 1) {
    // A vector load would wait for the store of a single element. No tile stores the other lanes.
    __builtin_memcpy(elements, source.at(row, column), sizeof(float));
    return Lanes::splat(elements[0]);
  }
  for (Index lane = 0; lane < count; ++lane) {
    __builtin_memcpy(elements + lane, source.at(row, column + lane), sizeof(float));
  }
  return load(elements);
}

/// Packs some rows of one panel, whose columns start at `first`.
HWY_INLINE void pack_panel(const Source& source, Index first_row, Index last_row, Index first,
                           Index columns, float* panel) {
  const Index width = (columns + lanes() - 1) / lanes() * lanes();
  for_vectors(columns, [&](Index column, Index count) __attribute__((always_inline)) {
    Index row = first_row;
    if (source.row_stride == 1 && count == lanes()) {
      for (; kCanTranspose && row + 4 <= last_row; row += 4) {
        transpose_runs<1>(source.at(row, first + column), source.column_stride,
                          panel + row * width + column, width);
      }
    }
    for (; row < last_row; ++row) {
      store(load_columns(source, row, first + column, count), panel + row * width + column);
    }
  });
}

void pack_floats(const void* floats, Index row_stride, Index column_stride, Index depth,
                 Index columns, float* packed) {
  const Source source{static_cast<const char*>(floats), row_stride, column_stride};
  // Rows that are contiguous are read a few at a time, from end to end.
  const Index band = column_stride == 1 ? 8 : depth;
  const Index width = kPanelVectors * lanes();
  for (Index row = 0; row < depth; row += band) {
    for (Index first = 0; first < columns; first += width) {
      pack_panel(source, row, least(row + band, depth), first, least(width, columns - first),
                 packed + first * depth);
    }
  }
}

/// A last vector that overlaps the one before is much cheaper than a short one.
HWY_INLINE void copy_floats(const float* source, Index length, float* target) {
  if (length < lanes()) {
    store(load(source, length), target, length);
    return;
  }
  const Index last = length - lanes();
  for (Index index = 0; index < last; index += lanes()) {
    store(load(source + index), target + index);
  }
  store(load(source + last), target + last);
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
      copy_floats(source + (begin - term), end - begin, row_ + (begin - first_));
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

/// Gathers for neighbouring pixels whose windows lie wholly inside the input, and start at
/// `corner`. They all copy the same runs of terms, so each run is worked out only once.
HWY_INLINE void gather_inner_patches(const Images& images, const float* corner, Index pixels,
                                     Index first_term, Index terms, float* rows, Index stride) {
  const Slide& x = images.x;
  const bool taps_are_adjacent = x.dilation == 1 && images.channels == images.pixel_stride;
  const Index taps_per_run = taps_are_adjacent ? x.kernel : 1;
  const Index run = taps_per_run * images.channels;
  const Index step = x.stride * images.pixel_stride;
  Index line = first_term / run * taps_per_run / x.kernel;
  Index tap = first_term / run * taps_per_run % x.kernel;
  for (Index done = 0, skipped = first_term % run; done < terms; skipped = 0) {
    const Index length = least(run - skipped, terms - done);
    const float* const source =
        corner + (line * images.y.dilation * x.input + tap * x.dilation) * images.pixel_stride +
        skipped;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      copy_floats(source + pixel * step, length, rows + pixel * stride + done);
    }
    done += length;
    if (tap += taps_per_run; tap == x.kernel) {
      tap = 0;
      ++line;
    }
  }
}

void gather_patches(const Images& source, Index first_pixel, Index pixels, Index first_term,
                    Index terms, float* rows, Index stride) {
  const Images images = source;  // A copy, which stores cannot alias.
  const Slide& y = images.y;
  const Slide& x = images.x;
  const Index terms_per_line = x.kernel * images.channels;
  const Index first_line = first_term / terms_per_line;
  const Index last_line = (first_term + terms - 1) / terms_per_line + 1;
  const bool taps_are_adjacent = x.dilation == 1 && images.channels == images.pixel_stride;
  // From this column on, windows reach beyond the input's end.
  const Index overhang = least(
      x.output, (x.input + x.pad_begin - (x.kernel - 1) * x.dilation + x.stride - 1) / x.stride);
  PixelCursor cursor(images, first_pixel);
  for (Index pixel = 0, count = 0; pixel < pixels; pixel += count, cursor.advance(count)) {
    const Taps down = taps_at(y, cursor.y);
    const Taps across = taps_at(x, cursor.x);
    if (down.last - down.first == y.kernel && across.last - across.first == x.kernel) {
      const Index corner = (cursor.image * y.input + down.origin) * x.input + across.origin;
      count = least(overhang - cursor.x, pixels - pixel);
      gather_inner_patches(images, images.data + corner * images.pixel_stride, count, first_term,
                           terms, rows + pixel * stride, stride);
      continue;
    }
    count = 1;
    const Index run = taps_are_adjacent ? across.last - across.first : 1;
    PatchWriter writer(first_term, terms, rows + pixel * stride);
    for (Index line = greatest(down.first, first_line); line < least(down.last, last_line);
         ++line) {
      const Index start =
          (cursor.image * y.input + down.origin + line * y.dilation) * x.input + across.origin;
      for (Index tap = across.first; tap < across.last; tap += run) {
        writer.copy(line * terms_per_line + tap * images.channels, run * images.channels,
                    images.data + (start + tap * x.dilation) * images.pixel_stride);
      }
    }
    writer.pad_up_to(first_term + terms);
  }
}

}  // namespace

void install_packing(Kernels& kernels) {
  kernels.pack_floats = pack_floats;
  kernels.gather_patches = gather_patches;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
