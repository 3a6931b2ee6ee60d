// Prefetching for kernels that read a long array once, straight from memory.
//
// The hardware prefetches within one page at a time, so a core gets more from memory when it reads
// several pages at once. The kernel still reads in order. Meanwhile the next chunk of eight pages
// is asked for, a piece of each page in turn.
#pragma once

#include "base/address.h"
#include "cpu/simd/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

inline constexpr std::uintptr_t kStreamedPieceBytes = 256;
inline constexpr std::uintptr_t kStreamedPageBytes = 4096;
inline constexpr std::uintptr_t kStreamedPages = 8;
inline constexpr std::uintptr_t kStreamedChunkBytes = kStreamedPages * kStreamedPageBytes;

/// Where the piece lies that is asked for in place of the one at `offset`. Both are in one chunk.
HWY_INLINE std::uintptr_t interleaved(std::uintptr_t offset) {
  const std::uintptr_t piece = offset % kStreamedChunkBytes / kStreamedPieceBytes;
  return offset / kStreamedChunkBytes * kStreamedChunkBytes +
         piece % kStreamedPages * kStreamedPageBytes + piece / kStreamedPages * kStreamedPieceBytes;
}

/// Call it for each stretch of the array as it is read. Nothing is asked for from `limit` on.
HWY_INLINE void prefetch_stream(const void* start, Index bytes, std::uintptr_t limit) {
  const std::uintptr_t end = address_of(start) + bytes;
  for (std::uintptr_t piece = (address_of(start) + kStreamedPieceBytes - 1) & -kStreamedPieceBytes;
       piece < end; piece += kStreamedPieceBytes) {
    if (const std::uintptr_t ahead = interleaved(piece) + kStreamedChunkBytes; ahead < limit) {
      prefetch_range(ahead, kStreamedPieceBytes);
    }
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
