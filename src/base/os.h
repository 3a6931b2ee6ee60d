// What the rest of this folder needs of an operating system. With system.h and process.h, it is
// implemented once in posix/ and once in windows/.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

namespace samebit::os {

/// Throws ErrorCode::kIo or, for reading a file that is not there, kFileNotFound.
[[noreturn]] void fail_to(std::string_view verb, const std::filesystem::path& path,
                          std::error_code cause);

/// Differs once a file has been written to or replaced. All zero for a pipe.
struct FileStamp {
  /// The file's number on its disk.
  std::uint64_t number = 0;
  std::uint64_t size = 0;
  /// The time of the last write, since 1970.
  std::int64_t nanoseconds = 0;

  bool operator==(const FileStamp& other) const = default;
};

/// A file or a pipe that is open for reading. Failures throw, and name it.
class Source {
 public:
  explicit Source(const std::filesystem::path& path);

  FileStamp stamp() const;
  /// Returns the number of bytes read, which is 0 at the end.
  std::size_t read(std::span<std::byte> buffer) const;
  /// Maps the whole file, whose `size` must not be 0. The mapping outlives this object.
  std::shared_ptr<const std::byte> map(std::size_t size) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<void> handle_;
};

/// Lets the system take back these pages of a mapped file, which stay readable.
void release_file_pages(const void* start, std::size_t size);

/// Writes to a pipe or a device.
std::error_code write_stream(const std::filesystem::path& path,
                             std::span<const std::string_view> pieces);

/// Makes the new file `draft`, to replace `target` if that exists, and waits until it is on disk.
std::error_code write_draft(const std::filesystem::path& draft, const std::filesystem::path& target,
                            std::span<const std::string_view> pieces);

/// The absolute path, with all symbolic links and junctions resolved.
std::filesystem::path resolve_links(const std::filesystem::path& path, std::error_code& error);

inline constexpr std::size_t kHugePage = std::size_t{2} << 20U;

/// `size` is a multiple of kHugePage, and so is the address. Null if the system refuses.
std::shared_ptr<std::byte> map_huge_pages(std::size_t size);

/// Gives the system back the pages that lie wholly within the range. Their contents are lost.
void discard_pages(void* start, std::size_t size);

/// Asks the system to use huge pages wherever they fit within the range.
void prefer_huge_pages(void* start, std::size_t size);

/// Withdraws that hint. Linux otherwise fills the gaps in a partly used huge page, seconds later.
void avoid_huge_pages(void* start, std::size_t size);

/// As pthread_atfork.
void watch_forks(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace samebit::os
