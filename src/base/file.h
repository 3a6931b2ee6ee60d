// Whole files: reading one through a mapping, and writing one so that it is complete or absent.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace samebit {

/// A file's bytes, read-only. A pipe, which cannot be mapped, is read into memory.
class MappedFile {
 public:
  /// Throws ErrorCode::kFileNotFound or kIo, naming the file.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

  /// Lets the system take back the pages read so far. The bytes stay readable.
  void release_pages() const;

 private:
  std::string_view bytes_;
  void* mapping_ = nullptr;
  std::string piped_;
};

/// Lets the system take back the pages that hold these bytes, if there are many and they lie in a
/// MappedFile. Does nothing to any other memory. The bytes stay readable.
void release_mapped_pages(const void* start, std::size_t size);

/// Writes the pieces one after another. The file appears, or replaces an older one, only once all
/// of it is on disk. Throws ErrorCode::kIo, naming the file.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace samebit
