#include "formats/model/flat_table.h"

#include <limits>

#include "base/format.h"

namespace samebit::formats {
namespace {

flatbuffers::Verifier verifier_for(std::string_view bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    fail(ErrorCode::kMalformedFile, "it has {} bytes, and the format ends at 2 GiB", bytes.size());
  }
  // Buffer::spend() limits the tables.
  return flatbuffers::Verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                               {.max_tables = std::numeric_limits<flatbuffers::uoffset_t>::max()});
}

}  // namespace

// Writers store a repeated name once, so even a sound file's bytes are read several times over.
FlatTable::Buffer::Buffer(std::string_view bytes)
    : start_(reinterpret_cast<const std::uint8_t*>(bytes.data())),
      verifier_(verifier_for(bytes)),
      allowance_(bytes.size() * 32) {}

FlatTable FlatTable::Buffer::root() {
  return {*this, FlatTable(*this, nullptr).follow(start_)};
}

void FlatTable::Buffer::spend(std::size_t bytes) {
  if (bytes > allowance_) {
    fail(ErrorCode::kMalformedFile, "it is damaged: it refers to its own parts without end");
  }
  allowance_ -= bytes;
}

FlatTable::FlatTable(Buffer& buffer, const std::uint8_t* start)
    : buffer_(&buffer), table_(reinterpret_cast<const flatbuffers::Table*>(start)) {
  if (table_ != nullptr) {
    expect(table_->VerifyTableStart(buffer.verifier_) && buffer.verifier_.EndTable());
    buffer.spend(64);
  }
}

void FlatTable::expect(bool is_sound) {
  if (!is_sound) {
    fail(ErrorCode::kMalformedFile, "it is a truncated or damaged .ort file");
  }
}

const std::uint8_t* FlatTable::follow(const std::uint8_t* offset) const {
  const std::size_t distance = buffer_->verifier_.VerifyOffset(offset - buffer_->start_);
  expect(distance != 0);
  return offset + distance;
}

const std::uint8_t* FlatTable::target_of(int field) const {
  const std::uint8_t* offset =
      *this ? table_->GetAddressOf(flatbuffers::FieldIndexToOffset(field)) : nullptr;
  return offset == nullptr ? nullptr : follow(offset);
}

std::string_view FlatTable::items(const std::uint8_t* vector, std::size_t item_size) const {
  if (vector == nullptr) {
    return {};
  }
  expect(buffer_->verifier_.VerifyVectorOrString(vector, item_size));
  return {reinterpret_cast<const char*>(vector) + sizeof(flatbuffers::uoffset_t),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * item_size};
}

std::vector<const std::uint8_t*> FlatTable::targets_of(int field) const {
  const std::string_view offsets = items(target_of(field), sizeof(flatbuffers::uoffset_t));
  buffer_->spend(offsets.size());
  std::vector<const std::uint8_t*> targets;
  for (std::size_t place = 0; place < offsets.size(); place += sizeof(flatbuffers::uoffset_t)) {
    targets.push_back(follow(reinterpret_cast<const std::uint8_t*>(&offsets[place])));
  }
  return targets;
}

std::string_view FlatTable::bytes(int field) const {
  const std::string_view found = items(target_of(field), 1);
  buffer_->spend(found.size());
  return found;
}

std::vector<std::string> FlatTable::texts(int field) const {
  std::vector<std::string> result;
  for (const std::uint8_t* target : targets_of(field)) {
    const std::string_view text = items(target, 1);
    buffer_->spend(text.size());
    result.emplace_back(text);
  }
  return result;
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  std::vector<FlatTable> result;
  for (const std::uint8_t* target : targets_of(field)) {
    result.push_back({*buffer_, target});
  }
  return result;
}

}  // namespace samebit::formats
