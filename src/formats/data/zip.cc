#include "formats/data/zip.h"

#include <samebit_zlib.h>

#include <algorithm>
#include <climits>
#include <deque>
#include <initializer_list>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "base/output_file.h"

namespace samebit::formats {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kDirectoryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6";
constexpr std::string_view kLocator64Magic = "PK\6\7";
constexpr std::size_t kLocator64Size = 20;

constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;
constexpr std::uint64_t kEncryptedFlag = 1;
constexpr std::uint64_t kUtf8Flag = 0x800;
constexpr std::uint64_t kZip64Version = 45;
constexpr std::uint64_t kZip64Tag = 1;
/// In a 32-bit field: the value is in the Zip64 record.
constexpr std::uint64_t kSeeZip64 = 0xFFFFFFFF;
/// 1980-01-01, the first date that the format has.
constexpr std::uint64_t kFirstDate = 0x21;
/// The most that deflate can achieve.
constexpr std::uint64_t kBestCompression = 1032;

std::uint32_t extend_crc(std::uint32_t crc, std::string_view bytes) {
  // Given a null pointer, zlib would return the initial CRC instead of `crc`.
  return bytes.empty() ? crc
                       : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Expands a raw deflate stream to exactly `size` bytes, or throws.
std::string expand(std::string_view compressed, std::size_t size) {
  // zlib counts in 32 bits, so larger buffers go in parts.
  const auto part = [](const Bytef* next, const char* end) {
    return static_cast<uInt>(
        std::min<std::size_t>(end - reinterpret_cast<const char*>(next), UINT_MAX));
  };
  std::string expanded(size, 0);
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.next_out = reinterpret_cast<Bytef*>(expanded.data());
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = part(stream.next_in, compressed.data() + compressed.size());
    stream.avail_out = part(stream.next_out, expanded.data() + size);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || part(stream.next_out, expanded.data() + size) != 0) {
    fail(ErrorCode::kMalformedFile, "the archive is damaged: a member does not decompress");
  }
  return expanded;
}

[[noreturn]] void reject_damage() {
  fail(ErrorCode::kMalformedFile, "the archive is truncated or damaged");
}

class Cursor {
 public:
  Cursor(std::string_view bytes, std::uint64_t offset) : rest_(bytes) { take(offset); }

  bool at_end() const { return rest_.empty(); }
  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      reject_damage();
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  std::uint64_t number(std::size_t width) { return little_endian(take(width)); }
  void expect(std::string_view magic) {
    if (take(magic.size()) != magic) {
      reject_damage();
    }
  }

 private:
  std::string_view rest_;
};

/// The central directory: one record for each member.
Cursor find_directory(std::string_view archive) {
  const std::size_t end = archive.rfind(kEndMagic);
  Cursor record(archive, end);
  std::size_t width = 4;
  if (end >= kLocator64Size && archive.substr(end - kLocator64Size).starts_with(kLocator64Magic)) {
    record = Cursor(archive, Cursor(archive, end - kLocator64Size + 8).number(8));
    record.expect(kEnd64Magic);
    record.take(36);  // Its size, versions, disk numbers and member counts.
    width = 8;
  } else {
    record.take(12);  // The magic, disk numbers and member counts.
  }
  const std::uint64_t size = record.number(width);
  return {Cursor(archive, record.number(width)).take(size), 0};
}

struct Record {
  std::string_view name;
  std::uint64_t flags = 0;
  std::uint64_t method = 0;
  std::uint64_t crc = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

Record take_record(Cursor& directory) {
  Record record;
  directory.expect(kDirectoryMagic);
  directory.take(4);  // Versions.
  record.flags = directory.number(2);
  record.method = directory.number(2);
  directory.take(4);  // Time and date.
  record.crc = directory.number(4);
  record.stored_size = directory.number(4);
  record.size = directory.number(4);
  const std::uint64_t name_length = directory.number(2);
  const std::uint64_t extras_length = directory.number(2);
  const std::uint64_t comment_length = directory.number(2);
  directory.take(8);  // Disk number and attributes.
  record.offset = directory.number(4);
  record.name = directory.take(name_length);
  for (Cursor extras(directory.take(extras_length), 0); !extras.at_end();) {
    const std::uint64_t tag = extras.number(2);
    Cursor extra(extras.take(extras.number(2)), 0);
    for (std::uint64_t* field : {&record.size, &record.stored_size, &record.offset}) {
      if (tag == kZip64Tag && *field == kSeeZip64) {
        *field = extra.number(8);
      }
    }
  }
  directory.take(comment_length);
  return record;
}

SharedBytes extract(const Record& record, const SharedBytes& archive) {
  Cursor member(archive.view, record.offset);
  member.expect(kMemberMagic);
  member.take(22);  // What the directory repeats.
  const std::uint64_t name_length = member.number(2);
  member.take(name_length + member.number(2));
  SharedBytes bytes = {member.take(record.stored_size), archive.owner};
  if ((record.flags & kEncryptedFlag) != 0) {
    fail(ErrorCode::kUnsupported, "the archive is encrypted");
  }
  if (record.method != kStored) {
    if (record.method != kDeflated) {
      fail(ErrorCode::kUnsupported,
           "the archive is compressed other than by deflate; save it with numpy.savez");
    }
    if (record.size > std::string().max_size()) {
      fail(ErrorCode::kOutOfMemory, "a member of {} bytes is too large for this machine",
           record.size);
    }
    bytes = share(expand(bytes.view, record.size));
  }
  if (extend_crc(0, bytes.view) != record.crc) {
    fail(ErrorCode::kMalformedFile, "the archive is damaged: {} fails its checksum",
         quote(record.name));
  }
  return bytes;
}

struct Packed {
  std::uint64_t value;
  std::size_t width;
};

std::string pack(std::initializer_list<Packed> fields) {
  std::string bytes;
  for (const auto& [value, width] : fields) {
    bytes += little_endian_bytes(value, width);
  }
  return bytes;
}

/// The run of fields that a member's own header and its directory record share.
std::string shared_fields(const Record& record, std::size_t extras_length) {
  return pack({{kZip64Version, 2}, {kUtf8Flag, 2}, {kStored, 2}, {0, 2}, {kFirstDate, 2}}) +
         pack({{record.crc, 4}, {kSeeZip64, 4}, {kSeeZip64, 4}}) +
         pack({{record.name.size(), 2}, {extras_length, 2}});
}

std::string member_header(const Record& record) {
  const std::string extras = pack({{kZip64Tag, 2}, {16, 2}, {record.size, 8}, {record.size, 8}});
  return message("{}{}{}{}", kMemberMagic, shared_fields(record, extras.size()), record.name,
                 extras);
}

std::string directory_record(const Record& record) {
  const std::string extras =
      pack({{kZip64Tag, 2}, {24, 2}, {record.size, 8}, {record.size, 8}, {record.offset, 8}});
  return message("{}{}{}{}{}{}", kDirectoryMagic, pack({{kZip64Version, 2}}),
                 shared_fields(record, extras.size()), pack({{0, 2}, {0, 8}, {kSeeZip64, 4}}),
                 record.name, extras);
}

std::string end_records(std::uint64_t count, std::uint64_t size, std::uint64_t offset) {
  const std::string end64 = pack({{44, 8}, {kZip64Version, 2}, {kZip64Version, 2}, {0, 8}}) +
                            pack({{count, 8}, {count, 8}, {size, 8}, {offset, 8}});
  const std::string locator = pack({{0, 4}, {offset + size, 8}, {1, 4}});
  const std::string end = pack({{0, 4}, {kSeeZip64, 4}, {kSeeZip64, 4}, {kSeeZip64, 4}, {0, 2}});
  return message("{}{}{}{}{}{}", kEnd64Magic, end64, kLocator64Magic, locator, kEndMagic, end);
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with(kMemberMagic) || bytes.starts_with(kEndMagic) ||
         bytes.starts_with(kEnd64Magic);
}

std::vector<ZipMember> parse_zip(const SharedBytes& archive) {
  std::vector<Record> records;
  std::uint64_t stored = 0;
  std::uint64_t expanded = 0;
  for (Cursor directory = find_directory(archive.view); !directory.at_end();) {
    const Record& record = records.emplace_back(take_record(directory));
    // Members that overlap would have the same bytes read any number of times.
    if (record.stored_size > archive.view.size() - stored ||
        record.size / kBestCompression > record.stored_size) {
      reject_damage();
    }
    stored += record.stored_size;
    expanded += record.method == kStored ? 0 : record.size;
  }
  if (expanded > limit(Limit::kExpandedBytes)) {
    exceed(Limit::kExpandedBytes, message("the archive expands to {} bytes", expanded));
  }
  expect_memory(static_cast<double>(expanded));
  std::vector<ZipMember> members;
  for (const Record& record : records) {
    members.push_back({std::string(record.name), extract(record, archive)});
  }
  return members;
}

void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries) {
  std::deque<std::string> headers;
  std::vector<std::string_view> pieces;
  std::string directory;
  std::uint64_t offset = 0;
  for (const ZipEntry& entry : entries) {
    if (!std::in_range<std::uint16_t>(entry.name.size())) {
      fail(ErrorCode::kUnsupported, "a name of {} bytes is too long for a zip archive",
           entry.name.size());
    }
    Record record = {.name = entry.name, .offset = offset};
    for (const SharedBytes& piece : entry.pieces) {
      record.crc = extend_crc(static_cast<std::uint32_t>(record.crc), piece.view);
      record.size += piece.view.size();
    }
    pieces.emplace_back(headers.emplace_back(member_header(record)));
    for (const SharedBytes& piece : entry.pieces) {
      pieces.push_back(piece.view);
    }
    offset += headers.back().size() + record.size;
    directory += directory_record(record);
  }
  directory += end_records(entries.size(), directory.size(), offset);
  pieces.emplace_back(directory);
  write_file(path, pieces);
}

}  // namespace samebit::formats
