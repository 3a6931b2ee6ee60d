// A file's bytes in memory. Its users hold the parts that they need, and the memory of the rest
// goes back to the system. So a model's weights leave memory one by one, as they are packed.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "base/os.h"
#include "base/pages.h"

namespace samebit {

enum class FileAccess : std::uint8_t {
  /// The bytes are read into memory, and later changes to the file do not reach them.
  kCopy,
  /// The file must not change while its bytes are in use. A pipe is copied all the same.
  kMap,
};

class FileContents : public std::enable_shared_from_this<FileContents> {
 public:
  /// Throws ErrorCode::kFileNotFound or kIo, naming the file.
  FileContents(const std::filesystem::path& path, FileAccess access);
  explicit FileContents(std::string_view bytes);

  /// After the first hold(), only the parts that are currently held may be read.
  std::string_view bytes() const { return bytes_; }
  /// The file's stamp at the time when it was read.
  const os::FileStamp& stamp() const { return stamp_; }

  /// Keeps a part of bytes() in memory for as long as the result lives. Parts may overlap. After
  /// the first call, each new part must lie within one that is still held.
  std::shared_ptr<const void> hold(std::string_view part) const;

 private:
  using Holders = std::vector<std::atomic<std::uint32_t>>;

  void read(const os::Source& file);
  /// Moves the bytes that have been read so far into a new block of `room` bytes.
  void move_to_copy(std::size_t room);
  void let_go(std::size_t first_block, std::size_t end_block) const;
  void give_back(std::size_t first_block, std::size_t end_block) const;

  std::string_view bytes_;
  os::FileStamp stamp_;
  std::shared_ptr<const std::byte> mapping_;
  std::shared_ptr<std::byte> copy_;
  mutable MemoryCharge charge_;
  /// For each block of the bytes, how many parts that touch it are held.
  mutable Holders holders_;
};

}  // namespace samebit
