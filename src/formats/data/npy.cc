#include "formats/data/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/memory.h"
#include "base/strides.h"
#include "base/text.h"
#include "formats/elements.h"

namespace samebit::formats {
namespace {

using enum ElementType;

struct TypeCode {
  std::string_view code;
  ElementType type;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", kBool},
    {"i1", kInt8},
    {"i2", kInt16},
    {"i4", kInt32},
    {"i8", kInt64},
    {"u1", kUInt8},
    {"u2", kUInt16},
    {"u4", kUInt32},
    {"u8", kUInt64},
    {"f2", kFloat16},
    {"f4", kFloat32},
    {"f8", kFloat64},
    {"c8", kComplex64},
    {"c16", kComplex128},
});

constexpr std::size_t kBytesPerCharacter = 4;
/// Strings of width 0 take no bytes, so the file's size does not bound their number.
constexpr std::int64_t kMostEmptyStrings = 1 << 24;

bool numpy_lacks(ElementType type) {
  return type != kUndefined && type != kString &&
         std::ranges::count(kTypeCodes, type, &TypeCode::type) == 0;
}

[[noreturn]] void reject_header(std::string_view text) {
  fail(ErrorCode::kMalformedFile, "its header is damaged at {}", quote(text.substr(0, 40)));
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header, which is a Python dictionary, from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t place = header.find(key);
  if (place == std::string_view::npos) {
    fail(ErrorCode::kMalformedFile, "its header is damaged: it has no {}", quote(key));
  }
  return skip(skip(header.substr(place + key.size()), "'\""), ": ");
}

std::int64_t take_size(std::string_view& text) {
  std::int64_t size = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || size < 0) {
    reject_header(text);
  }
  text.remove_prefix(stop - text.data());
  return size;
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) {
    reject_header(text);
  }
  Shape shape;
  // Python 2 wrote an L after long integers.
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {
    shape.push_back(take_size(text));
  }
  return shape;
}

struct Header {
  bool is_big_endian = false;
  bool is_fortran = false;
  /// Such as "f4" or "U12".
  std::string_view code;
  Shape shape;
};

/// Leaves the elements in `bytes`.
Header take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kNpyMagic)) {
    fail(ErrorCode::kMalformedFile, "it is {}",
         identify_stray_file(bytes).value_or("not an .npy file"));
  }
  const auto take = [&](std::uint64_t count) {
    if (count > bytes.size()) {
      fail(ErrorCode::kMalformedFile, "it is truncated inside its header");
    }
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  const int version = static_cast<unsigned char>(take(kNpyMagic.size() + 2)[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::kUnsupported, "it has version {} of the .npy format, not 1 to 3", version);
  }
  const std::string_view text = take(little_endian(take(version == 1 ? 2 : 4)));
  const std::string_view type = skip(value_of(text, "descr"), "'\"");
  if (type.starts_with('[')) {
    fail(ErrorCode::kUnsupported, "it holds records; save each field as an array of its own");
  }
  const std::string_view order = value_of(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    reject_header(order);
  }
  return {.is_big_endian = type.starts_with('>'),
          .is_fortran = order.starts_with("True"),
          .code = skip(type.substr(0, type.find_first_of("'\"")), "<>|="),
          .shape = parse_shape(value_of(text, "shape"))};
}

SharedBytes swap_bytes(std::string_view bytes, std::size_t width) {
  std::string swapped(bytes);
  for (std::size_t start = 0; start + width <= swapped.size(); start += width) {
    std::reverse(swapped.data() + start, swapped.data() + start + width);
  }
  return share(std::move(swapped));
}

Tensor parse_strings(const Header& header, SharedBytes data) {
  const bool is_unicode = header.code.starts_with('U');
  const std::size_t unit = is_unicode ? kBytesPerCharacter : 1;
  std::string_view digits = header.code.substr(1);
  const std::int64_t width = take_size(digits);
  const std::int64_t count = header.shape.element_count();
  const auto size = static_cast<std::uint64_t>(Shape{count, width}.element_count()) * unit;
  if (size != data.view.size() || (width == 0 && count > kMostEmptyStrings)) {
    fail(ErrorCode::kMalformedFile, "{} strings of width {} take {} bytes, but there are {}", count,
         width, size, data.view.size());
  }
  if (header.is_big_endian) {
    data = swap_bytes(data.view, unit);
  }
  Tensor tensor(kString, header.shape);
  for (std::string& text : tensor.elements<std::string>()) {
    const std::string_view padded = data.view.substr(0, width * unit);
    data.view.remove_prefix(padded.size());
    std::u32string codes(is_unicode ? padded.size() / sizeof(char32_t) : 0, 0);
    padded.copy(reinterpret_cast<char*>(codes.data()), codes.size() * sizeof(char32_t));
    text = is_unicode ? encode_utf8(codes) : std::string(padded);
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return tensor;
}

ElementType type_of(std::string_view code, ElementType expected) {
  if (const auto known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
      known != kTypeCodes.end()) {
    return known->type;
  }
  // ml_dtypes saves float8_e5m2 as "f1".
  if (numpy_lacks(expected) &&
      (code == message("V{}", size_of(expected)) || (code == "f1" && expected == kFloat8E5M2))) {
    return expected;
  }
  if (code.starts_with('O')) {
    fail(ErrorCode::kUnsupported,
         "it holds pickled Python objects, which samebit never loads; save an array of numbers, "
         "or of strings made with astype(str)");
  }
  fail(ErrorCode::kUnsupported, "its NumPy type {} is not {}", quote(code),
       expected == kUndefined ? "one that ONNX has" : name_of(expected));
}

Tensor parse_numbers(const Header& header, const SharedBytes& data, ElementType expected) {
  const ElementType type = type_of(header.code, expected);
  const std::size_t width = size_of(type) / (header.code.starts_with('c') ? 2 : 1);
  const unsigned bits = bit_width(type);
  if (bits < 8 &&
      std::ranges::any_of(data.view, [&](unsigned char byte) { return byte >> bits; })) {
    fail(ErrorCode::kMalformedFile, "its elements do not fit the {} bits of {}", bits, type);
  }
  return aligned(
      tensor_over(type, header.shape, header.is_big_endian ? swap_bytes(data.view, width) : data));
}

Tensor from_fortran_order(const Tensor& tensor) {
  Shape reversed = tensor.shape();
  std::ranges::reverse(reversed);
  Strides strides = row_major_strides(reversed);
  std::ranges::reverse(strides);
  Tensor result(tensor.type(), tensor.shape());
  ThreadTeam this_thread(1);
  copy_strided(tensor.type(), tensor.shape(), tensor.data(), strides, result.data(),
               row_major_strides(tensor.shape()), this_thread);
  return result;
}

SharedBytes serialize_header(std::string_view code, const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) {
    sizes += message("{}, ", size);
  }
  std::string text =
      message("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", code, sizes);
  // Version 2, whose length field no shape overflows.
  const std::string start = std::string(kNpyMagic) + '\2' + '\0';
  const std::size_t prefix = start.size() + 4;
  text.resize(round_up(prefix + text.size() + 1, kAlignment) - prefix - 1, ' ');
  return share(start + little_endian_bytes(text.size() + 1, 4) + text + '\n');
}

std::vector<SharedBytes> serialize_strings(const Tensor& tensor) {
  std::vector<std::string> strings;
  std::size_t width = kBytesPerCharacter;
  for (const std::string& text : tensor.elements<std::string>()) {
    const std::u32string codes = decode_utf8(text, ErrorCode::kMalformedFile);
    strings.emplace_back(reinterpret_cast<const char*>(codes.data()),
                         codes.size() * sizeof(char32_t));
    width = std::max(width, strings.back().size());
  }
  std::string data;
  for (const std::string& text : strings) {
    data.append(text).append(width - text.size(), '\0');
  }
  return {serialize_header(message("U{}", width / kBytesPerCharacter), tensor.shape()),
          share(std::move(data))};
}

}  // namespace

Tensor parse_npy(const SharedBytes& bytes, ElementType expected) {
  SharedBytes data = bytes;
  const Header header = take_header(data.view);
  const bool is_text = header.code.starts_with('U') || header.code.starts_with('S');
  const Tensor tensor =
      is_text ? parse_strings(header, data) : parse_numbers(header, data, expected);
  return header.is_fortran && tensor.size() > 1 ? from_fortran_order(tensor) : tensor;
}

std::vector<SharedBytes> serialize_npy(const Tensor& tensor) {
  if (tensor.type() == kString) {
    return serialize_strings(tensor);
  }
  const std::string code =
      numpy_lacks(tensor.type())
          ? message("V{}", size_of(tensor.type()))
          : std::string(std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type)->code);
  return {serialize_header(code, tensor.shape()),
          {{static_cast<const char*>(tensor.data()), tensor.byte_size()},
           std::make_shared<const Tensor>(tensor)}};
}

}  // namespace samebit::formats
