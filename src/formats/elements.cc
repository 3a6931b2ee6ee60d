#include "formats/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>

#include "base/parse.h"
#include "base/strides.h"
#include "base/type_set.h"
#include "formats/source.h"
#include "numerics/cast.h"
#include "numerics/convert.h"

namespace samebit::formats {
namespace {

using enum ElementType;

bool is_signed_integer(ElementType type) {
  return kSignedTypes.contains(type) || type == kInt4 || type == kInt2;
}

std::uint64_t bits_at(const Tensor& tensor, std::int64_t index) {
  const void* element = advance(tensor.data(), tensor.type(), index);
  return little_endian({static_cast<const char*>(element), size_of(tensor.type())});
}

std::int64_t signed_at(const Tensor& tensor, std::int64_t index) {
  const unsigned spare_bits = 64 - bit_width(tensor.type());
  return static_cast<std::int64_t>(bits_at(tensor, index) << spare_bits) >> spare_bits;
}

void store_bits(Tensor& tensor, std::int64_t index, std::uint64_t bits) {
  std::memcpy(advance(tensor.data(), tensor.type(), index), &bits, size_of(tensor.type()));
}

/// The value of digits such as "12", "12.0" or "1.2e1", if it is a whole number of 64 bits.
std::optional<std::uint64_t> parse_whole_number(std::string_view text) {
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  std::string_view power = mark == text.size() ? "0" : text.substr(mark + 1);
  power.remove_prefix(power.starts_with('+') ? 1 : 0);
  const std::optional<std::int16_t> exponent = parse_number<std::int16_t>(power);
  std::string digits(text.substr(0, mark));
  std::int64_t zeros = exponent.value_or(0);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    zeros -= static_cast<std::int64_t>(digits.size() - point);
  }
  for (; zeros < 0 && digits.ends_with('0') && digits != "0"; ++zeros) {
    digits.pop_back();
  }
  if (!exponent || digits.empty() || (zeros < 0 && digits != "0")) {
    return std::nullopt;
  }
  digits.append(std::max<std::int64_t>(zeros, 0), '0');
  return parse_number<std::uint64_t>(digits);
}

void parse_integer(std::string_view text, Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  const std::uint64_t mask = type == kBool ? 1 : ~std::uint64_t{0} >> (64 - bit_width(type));
  const std::uint64_t largest = is_signed_integer(type) ? mask / 2 : mask;
  const std::uint64_t largest_negated = is_signed_integer(type) ? largest + 1 : 0;
  const bool is_negative = text.starts_with('-');
  const auto magnitude = parse_whole_number(text.substr(is_negative ? 1 : 0));
  if (!magnitude || *magnitude > (is_negative ? largest_negated : largest)) {
    fail(ErrorCode::kInvalidArgument,
         "{} does not fit {}, which holds whole numbers from {}{} to {}", quote(text), type,
         largest_negated > 0 ? "-" : "", largest_negated, largest);
  }
  store_bits(tensor, index, (is_negative ? 0 - *magnitude : *magnitude) & mask);
}

void parse_float(std::string_view text, Tensor& tensor, std::int64_t index) {
  // Going through a double would round twice.
  if (const auto single = parse_number<float>(text); single && tensor.type() == kFloat32) {
    tensor.elements<float>()[index] = *single;
    return;
  }
  const std::optional<double> value = parse_number<double>(text);
  if (!value || !store_float(tensor, index, *value)) {
    fail(ErrorCode::kInvalidArgument, "{} is not a number in the range of {}", quote(text),
         tensor.type());
  }
}

}  // namespace

bool is_float(ElementType type) {
  return kFloatTypes.contains(type) || type == kFloat8E8M0 || numerics::format_of(type) != nullptr;
}

unsigned bit_width(ElementType type) {
  if (type == kInt2 || type == kUInt2) {
    return 2;
  }
  if (type == kInt4 || type == kUInt4 || type == kFloat4E2M1) {
    return 4;
  }
  return static_cast<unsigned>(8 * size_of(type));
}

Tensor split_complex(const Tensor& tensor) {
  if (!kComplexTypes.contains(tensor.type())) {
    return tensor;
  }
  Shape shape = tensor.shape();
  shape.push_back(2);
  return Tensor::borrow(tensor.type() == kComplex64 ? kFloat32 : kFloat64, shape, tensor.data(),
                        std::make_shared<const Tensor>(tensor));
}

double number_at(const Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  if (type == kFloat32) {
    return tensor.elements<float>()[index];
  }
  if (type == kFloat64) {
    return tensor.elements<double>()[index];
  }
  if (type == kFloat8E8M0) {
    return numerics::decode_e8m0(static_cast<std::uint8_t>(bits_at(tensor, index)));
  }
  if (const numerics::FloatFormat* format = numerics::format_of(type)) {
    return numerics::decode(*format, static_cast<std::uint16_t>(bits_at(tensor, index)));
  }
  return is_signed_integer(type) ? static_cast<double>(signed_at(tensor, index))
                                 : static_cast<double>(bits_at(tensor, index));
}

std::string text_at(const Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  if (type == kString) {
    return tensor.elements<std::string>()[index];
  }
  if (type == kBool) {
    return bits_at(tensor, index) != 0 ? "true" : "false";
  }
  if (is_float(type)) {
    const double value = number_at(tensor, index);
    if (std::isnan(value)) {
      return "nan";
    }
    return type == kFloat64 ? message("{}", value) : message("{}", static_cast<float>(value));
  }
  return is_signed_integer(type) ? std::to_string(signed_at(tensor, index))
                                 : std::to_string(bits_at(tensor, index));
}

std::string quoted_text_at(const Tensor& tensor, std::int64_t index) {
  const std::string text = text_at(tensor, index);
  return tensor.type() == kString ? quote(text) : text;
}

bool store_float(Tensor& tensor, std::int64_t index, double value) {
  if (tensor.type() == kFloat32) {
    tensor.elements<float>()[index] = static_cast<float>(value);
  } else if (tensor.type() == kFloat64) {
    tensor.elements<double>()[index] = value;
  } else if (const numerics::FloatFormat* format = numerics::format_of(tensor.type())) {
    store_bits(tensor, index, numerics::encode(*format, value));
    if (format->specials == numerics::FloatFormat::kFiniteOnly) {
      return std::abs(value) <= numerics::decode(*format, format->largest);
    }
  } else {
    store_bits(tensor, index, numerics::encode_e8m0(value, numerics::RoundMode::kNearest, false));
    if (value < 0) {
      return false;
    }
  }
  const double stored = number_at(tensor, index);
  return std::isnan(stored) == std::isnan(value) && std::isinf(stored) == std::isinf(value);
}

void parse_element(std::string_view text, Tensor& tensor, std::int64_t index) {
  if (tensor.type() == kString) {
    tensor.elements<std::string>()[index] = text;
  } else if (is_float(tensor.type())) {
    parse_float(text, tensor, index);
  } else if (tensor.type() == kBool && (text == "true" || text == "false")) {
    store_bits(tensor, index, text == "true" ? 1 : 0);
  } else {
    parse_integer(text, tensor, index);
  }
}

Shape coordinates_of(std::int64_t index, const Shape& shape) {
  Shape coordinates = shape;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

}  // namespace samebit::formats
