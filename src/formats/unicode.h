// Converts between UTF-8, which ONNX's strings are in, and the encodings of NumPy and of Windows.
// Text that is not valid in its encoding throws ErrorCode::kMalformedFile.
#pragma once

#include <string>
#include <string_view>

namespace samebit::formats {

/// UTF-32 is little-endian here.
std::string utf8_from_utf32(std::string_view bytes);
std::string utf32_from_utf8(std::string_view text);

/// Drops a byte-order mark, and converts from UTF-16 if the mark says so.
std::string decode_text_file(std::string_view bytes);

}  // namespace samebit::formats
