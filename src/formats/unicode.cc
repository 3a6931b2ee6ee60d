#include "formats/unicode.h"

#include <bit>
#include <cstdint>

#include "base/stoppable.h"
#include "formats/source.h"

namespace samebit::formats {
namespace {

constexpr std::uint64_t kHighSurrogates = 0xD800;
constexpr std::uint64_t kLowSurrogates = 0xDC00;
constexpr std::uint64_t kSurrogateCount = 0x400;

bool is_character(std::uint64_t code) {
  return code < kHighSurrogates || (code >= kLowSurrogates + kSurrogateCount && code <= 0x10FFFF);
}

std::string encode_utf8(std::uint64_t code) {
  if (!is_character(code)) {
    fail(ErrorCode::kMalformedFile, "its text holds U+{:X}, which is not a character", code);
  }
  if (code < 0x80) {
    return {static_cast<char>(code)};
  }
  std::string bytes(code < 0x800 ? 2 : (code < 0x10000 ? 3 : 4), '\0');
  for (std::size_t index = bytes.size() - 1; index > 0; --index) {
    bytes[index] = static_cast<char>(0x80U | (code & 0x3FU));
    code >>= 6U;
  }
  bytes[0] = static_cast<char>((0xFF00U >> bytes.size()) | code);
  return bytes;
}

std::string utf8_from_utf16(std::string_view bytes, bool is_big_endian) {
  const auto take_unit = [&] {
    if (bytes.size() < 2) {
      fail(ErrorCode::kMalformedFile, "its UTF-16 text ends inside a character");
    }
    const auto unit = static_cast<std::uint16_t>(little_endian(bytes.substr(0, 2)));
    bytes.remove_prefix(2);
    return std::uint64_t{is_big_endian ? std::rotl(unit, 8) : unit};
  };
  std::string text;
  while (!bytes.empty()) {
    std::uint64_t code = take_unit();
    if (code - kHighSurrogates < kSurrogateCount) {
      if (const std::uint64_t low = take_unit() - kLowSurrogates; low < kSurrogateCount) {
        code = 0x10000 + (code - kHighSurrogates) * kSurrogateCount + low;
      }
    }
    text += encode_utf8(code);
  }
  return text;
}

}  // namespace

std::string utf8_from_utf32(std::string_view bytes) {
  std::string text;
  StopMeter meter;
  for (std::size_t start = 0; start < bytes.size(); start += 4) {
    meter.add(20);
    text += encode_utf8(little_endian(bytes.substr(start, 4)));
  }
  return text;
}

std::string utf32_from_utf8(std::string_view text) {
  std::string bytes;
  StopMeter meter;
  for (std::string_view rest = text; !rest.empty();) {
    meter.add(20);
    const auto lead = static_cast<unsigned char>(rest.front());
    const int ones = std::countl_one(lead);
    const std::string_view sequence = rest.substr(0, ones == 0 ? 1 : ones);
    std::uint64_t code = lead & (0x7FU >> ones);
    for (const char byte : sequence.substr(1)) {
      code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    if (!is_character(code) || encode_utf8(code) != sequence) {
      fail(ErrorCode::kMalformedFile, "the string {} is not UTF-8", quote(text));
    }
    bytes += little_endian_bytes(code, 4);
    rest.remove_prefix(sequence.size());
  }
  return bytes;
}

std::string decode_text_file(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return utf8_from_utf16(bytes.substr(2), bytes.starts_with('\xFE'));
  }
  return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

}  // namespace samebit::formats
