// Reads the tables of a FlatBuffer that may come from anyone: each part is verified as it is read.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace samebit::formats {

/// Fields are given by their place in the schema, from 0. One that is absent reads as zero or as
/// empty, and so does every field of an absent table. Damage throws ErrorCode::kMalformedFile.
class FlatTable {
 public:
  /// The bytes, which must outlive their tables and lie at a multiple of 8.
  class Buffer {
   public:
    explicit Buffer(std::string_view bytes);
    FlatTable root();

   private:
    friend class FlatTable;

    /// Bounds the bytes read. Offsets can share a target, so a small file could be a vast model.
    void spend(std::size_t bytes);

    const std::uint8_t* start_;
    flatbuffers::Verifier verifier_;
    std::size_t allowance_;
  };

  explicit operator bool() const { return table_ != nullptr; }

  template <class T>
  T number(int field) const {
    const flatbuffers::voffset_t place = flatbuffers::FieldIndexToOffset(field);
    expect(!*this || table_->VerifyField<T>(buffer_->verifier_, place, sizeof(T)));
    return *this ? table_->GetField<T>(place, 0) : 0;
  }

  template <class T>
  std::vector<T> numbers(int field) const {
    const std::string_view raw = items(target_of(field), sizeof(T));
    buffer_->spend(raw.size());
    std::vector<T> result(raw.size() / sizeof(T));
    if (!raw.empty()) {
      std::memcpy(result.data(), raw.data(), raw.size());
    }
    return result;
  }

  /// A vector of bytes, in place.
  std::string_view bytes(int field) const;
  std::string text(int field) const { return std::string(bytes(field)); }
  std::vector<std::string> texts(int field) const;
  FlatTable table(int field) const { return {*buffer_, target_of(field)}; }
  std::vector<FlatTable> tables(int field) const;

 private:
  FlatTable(Buffer& buffer, const std::uint8_t* start);

  static void expect(bool is_sound);
  const std::uint8_t* follow(const std::uint8_t* offset) const;
  const std::uint8_t* target_of(int field) const;
  std::vector<const std::uint8_t*> targets_of(int field) const;
  std::string_view items(const std::uint8_t* vector, std::size_t item_size) const;

  Buffer* buffer_;
  const flatbuffers::Table* table_;
};

}  // namespace samebit::formats
