// Reads protobuf's wire format in place. Every length is checked and nesting is bounded, so any
// bytes either parse or throw ErrorCode::kMalformedFile.
//
//   for (const wire::Field& field : wire::Message(bytes)) { switch (field.number()) { ... } }
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace samebit::formats::wire {

enum class Encoding : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

class Message;

/// The accessors throw if the field has another encoding than the one that they read.
class Field {
 public:
  std::uint32_t number() const { return number_; }
  Encoding encoding() const { return encoding_; }

  std::int64_t integer() const;
  std::string_view bytes() const;
  std::string text() const { return std::string(bytes()); }
  Message message() const;

  /// Visits the bits of each value of a repeated field of numbers, whether it is packed or not.
  void for_each_number(Encoding encoding, FunctionRef<void(std::uint64_t)> visit) const;

 private:
  friend class Message;

  void expect(Encoding encoding) const;

  std::uint32_t number_ = 0;
  Encoding encoding_ = Encoding::kVarint;
  int depth_ = 0;
  std::uint64_t bits_ = 0;
  std::string_view bytes_;
};

/// A range of fields.
class Message {
 public:
  class Iterator {
   public:
    explicit Iterator(const Message& message);

    const Field& operator*() const { return field_; }
    Iterator& operator++();
    bool operator==(std::default_sentinel_t /*end*/) const { return field_.number_ == 0; }

   private:
    std::string_view rest_;
    std::uint32_t wanted_;
    Field field_;
  };

  Message() = default;
  explicit Message(std::string_view bytes, int depth = 0);

  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  /// The range of only the fields of that number.
  Message fields(std::uint32_t number) const;

  /// The last field of that number. As in protobuf, an absent one is zero or empty.
  std::int64_t integer(std::uint32_t number) const;
  std::string text(std::uint32_t number) const;
  Message message(std::uint32_t number) const;

  /// The values of a repeated field, whether it is packed or not. `room` is a guess at their count.
  std::vector<std::int64_t> integers(std::uint32_t number, std::size_t room) const;
  std::vector<float> floats(std::uint32_t number, std::size_t room) const;
  std::vector<std::string> texts(std::uint32_t number, std::size_t room = 0) const;
  bool has(std::uint32_t number) const { return fields(number).begin() != end(); }

 private:
  std::string_view bytes_;
  int depth_ = 0;
  /// The number of the fields in the range, or 0 for all.
  std::uint32_t wanted_ = 0;
};

}  // namespace samebit::formats::wire
