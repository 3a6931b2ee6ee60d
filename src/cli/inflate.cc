#include "cli/inflate.h"

#ifdef SAMEBIT_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>

#include "base/format.h"
#endif

namespace samebit::cli {

#ifdef SAMEBIT_HAVE_ZLIB
namespace {

/// zlib counts in 32 bits, so larger buffers go in parts.
uInt next_part(std::uint64_t remaining) {
  return static_cast<uInt>(std::min<std::uint64_t>(remaining, std::numeric_limits<uInt>::max()));
}

std::string inflate_raw(std::string_view compressed, std::uint64_t size) {
  std::string expanded;
  if (size > expanded.max_size()) {
    fail(ErrorCode::kOutOfMemory, "a member of {} bytes is too large for this machine", size);
  }
  expanded.resize(size);
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.next_out = reinterpret_cast<Bytef*>(expanded.data());
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = next_part(compressed.size() - stream.total_in);
    stream.avail_out = next_part(size - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool is_complete = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!is_complete) {
    fail(ErrorCode::kMalformedFile, "the archive is damaged: a member does not decompress");
  }
  return expanded;
}

}  // namespace

formats::Inflate inflater() {
  return inflate_raw;
}
#else
formats::Inflate inflater() {
  return nullptr;
}
#endif

}  // namespace samebit::cli
