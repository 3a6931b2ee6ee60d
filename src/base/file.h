// Reads whole files, through a mapping where it can.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace samebit {

/// A file's bytes, read-only. A pipe, which cannot be mapped, is read into memory.
class MappedFile {
 public:
  /// Throws ErrorCode::kFileNotFound or kIo, naming the file. With `copies`, the bytes are read
  /// into memory, where later changes to the file do not reach them.
  explicit MappedFile(const std::filesystem::path& path, bool copies = false);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

  /// Lets the system take back the pages read so far. The bytes stay readable.
  void release_pages() const;

 private:
  std::string_view bytes_;
  std::shared_ptr<const std::byte> mapping_;
  std::shared_ptr<std::byte> copy_;
};

/// Lets the system take back the pages that hold these bytes, if there are many and they lie in a
/// MappedFile. Does nothing to any other memory. The bytes stay readable.
void release_mapped_pages(const void* start, std::size_t size);

}  // namespace samebit
