#include "formats/model/wire.h"

#include <bit>
#include <cstring>

#include "base/format.h"
#include "base/limits.h"

namespace samebit::formats::wire {
namespace {

constexpr std::uint64_t kLargestFieldNumber = (1U << 29U) - 1;

std::string_view take_bytes(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) {
    fail(ErrorCode::kMalformedFile,
         "it is truncated or damaged: a field needs {} bytes, but {} remain", count, rest.size());
  }
  const std::string_view bytes = rest.substr(0, count);
  rest.remove_prefix(count);
  return bytes;
}

template <class Bits>
Bits take_fixed(std::string_view& rest) {
  Bits bits = 0;
  std::memcpy(&bits, take_bytes(rest, sizeof(bits)).data(), sizeof(bits));
  return bits;
}

std::uint64_t take_long_number(std::string_view& rest, Encoding encoding) {
  if (encoding != Encoding::kVarint) {
    return encoding == Encoding::kFixed32 ? take_fixed<std::uint32_t>(rest)
                                          : take_fixed<std::uint64_t>(rest);
  }
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest.front());
    rest.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  fail(ErrorCode::kMalformedFile, "it is truncated or damaged: a number has no end");
}

/// A forest's attributes are millions of fields, whose tags and most of whose values are one byte.
[[gnu::always_inline]] inline std::uint64_t take_number(std::string_view& rest, Encoding encoding) {
  if (encoding == Encoding::kVarint && !rest.empty()) {
    if (const auto byte = static_cast<unsigned char>(rest.front()); byte < 0x80) {
      rest.remove_prefix(1);
      return byte;
    }
  }
  return take_long_number(rest, encoding);
}

template <class Number, class Bits>
std::vector<Number> read_repeated(const Message& message, std::uint32_t number, Encoding encoding,
                                  std::size_t room) {
  std::vector<Number> numbers;
  numbers.reserve(room);
  for (const Field& field : message.fields(number)) {
    field.for_each_number(encoding, [&](std::uint64_t bits) {
      numbers.push_back(std::bit_cast<Number>(static_cast<Bits>(bits)));
    });
  }
  return numbers;
}

}  // namespace

void Field::expect(Encoding encoding) const {
  if (encoding != encoding_) {
    fail(ErrorCode::kMalformedFile,
         "it is damaged or of another format: protobuf field {} has wire type {} instead of {}",
         number_, static_cast<int>(encoding_), static_cast<int>(encoding));
  }
}

std::int64_t Field::integer() const {
  expect(Encoding::kVarint);
  return static_cast<std::int64_t>(bits_);
}

std::string_view Field::bytes() const {
  expect(Encoding::kBytes);
  return bytes_;
}

Message Field::message() const {
  return Message(bytes(), depth_ + 1);
}

void Field::for_each_number(Encoding encoding, FunctionRef<void(std::uint64_t)> visit) const {
  if (encoding_ != Encoding::kBytes) {
    expect(encoding);
    visit(bits_);
    return;
  }
  for (std::string_view rest = bytes_; !rest.empty();) {
    visit(take_number(rest, encoding));
  }
}

Message::Iterator::Iterator(const Message& message)
    : rest_(message.bytes_), wanted_(message.wanted_) {
  field_.depth_ = message.depth_;
  ++*this;
}

Message::Iterator& Message::Iterator::operator++() {
  while (!rest_.empty()) {
    const std::uint64_t tag = take_number(rest_, Encoding::kVarint);
    const std::uint64_t number = tag >> 3U;
    const auto encoding = static_cast<Encoding>(tag & 7U);
    const bool is_known = encoding <= Encoding::kBytes || encoding == Encoding::kFixed32;
    if (number == 0 || number > kLargestFieldNumber || !is_known) {
      fail(ErrorCode::kMalformedFile,
           "it is damaged or of another format: {} is not a protobuf tag", tag);
    }
    field_.number_ = static_cast<std::uint32_t>(number);
    field_.encoding_ = encoding;
    if (encoding == Encoding::kBytes) {
      field_.bytes_ = take_bytes(rest_, take_number(rest_, Encoding::kVarint));
    } else {
      field_.bits_ = take_number(rest_, encoding);
    }
    if (wanted_ == 0 || number == wanted_) {
      return *this;
    }
  }
  field_.number_ = 0;
  return *this;
}

Message::Message(std::string_view bytes, int depth) : bytes_(bytes), depth_(depth) {
  // A subgraph lies three messages below its graph, and the type of its input a few more.
  if (std::cmp_greater(depth, 3 * limit(Limit::kGraphDepth) + 12)) {
    exceed(Limit::kGraphDepth, "its parts are nested too deep");
  }
}

Message Message::fields(std::uint32_t number) const {
  Message some = *this;
  some.wanted_ = number;
  return some;
}

std::int64_t Message::integer(std::uint32_t number) const {
  std::int64_t value = 0;
  for (const Field& field : fields(number)) {
    value = field.integer();
  }
  return value;
}

std::string Message::text(std::uint32_t number) const {
  std::string_view value;
  for (const Field& field : fields(number)) {
    value = field.bytes();
  }
  return std::string(value);
}

Message Message::message(std::uint32_t number) const {
  Message value;
  for (const Field& field : fields(number)) {
    value = field.message();
  }
  return value;
}

// These are flattened, so that the iterator stays in registers over millions of fields.
[[gnu::flatten]] std::vector<std::int64_t> Message::integers(std::uint32_t number,
                                                             std::size_t room) const {
  return read_repeated<std::int64_t, std::uint64_t>(*this, number, Encoding::kVarint, room);
}

[[gnu::flatten]] std::vector<float> Message::floats(std::uint32_t number, std::size_t room) const {
  return read_repeated<float, std::uint32_t>(*this, number, Encoding::kFixed32, room);
}

std::vector<std::string> Message::texts(std::uint32_t number, std::size_t room) const {
  std::vector<std::string> strings;
  strings.reserve(room);
  for (const Field& field : fields(number)) {
    strings.push_back(field.text());
  }
  return strings;
}

}  // namespace samebit::formats::wire
