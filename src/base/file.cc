#include "base/file.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/format.h"
#include "base/memory.h"
#include "base/output_file.h"
#include "base/pages.h"
#include "base/stoppable.h"

namespace samebit {
namespace {

namespace fs = std::filesystem;

/// A few pages. Smaller blocks would waste less at the ends of a part, and take longer to count.
constexpr std::size_t kBlockBytes = std::size_t{16} << 10U;

/// A job can stop between two reads.
constexpr std::size_t kLongestRead = std::size_t{4} << 20U;

}  // namespace

void os::fail_to(std::string_view verb, const fs::path& path, std::error_code cause) {
  if (verb == "read" &&
      (cause == std::errc::no_such_file_or_directory || cause == std::errc::not_a_directory)) {
    std::error_code ignored;
    fail(ErrorCode::kFileNotFound, "{} {}", quote(path.string()),
         fs::is_symlink(path, ignored) ? "is a link to a file that does not exist"
                                       : "does not exist");
  }
  fail(ErrorCode::kIo, "cannot {} {}: {}", verb, quote(path.string()), escaped(cause.message()));
}

FileContents::FileContents(const fs::path& path, FileAccess access) {
  const os::Source file(path);
  stamp_ = file.stamp();
  if (!std::in_range<std::ptrdiff_t>(stamp_.size)) {
    os::fail_to("read", path, std::make_error_code(std::errc::file_too_large));
  }
  InputGuard::note_input(path);
  if (access == FileAccess::kMap && stamp_.size > 0) {
    const auto size = static_cast<std::size_t>(stamp_.size);
    mapping_ = file.map(size);
    bytes_ = {reinterpret_cast<const char*>(mapping_.get()), size};
  } else {
    read(file);
    if (file.stamp() != stamp_) {
      fail(ErrorCode::kIo, "{} changed while it was being read; try again", quote(path.string()));
    }
  }
  holders_ = Holders(divide_rounding_up(bytes_.size(), kBlockBytes));
}

FileContents::FileContents(std::string_view bytes)
    : bytes_(bytes), holders_(divide_rounding_up(bytes.size(), kBlockBytes)) {
  move_to_copy(bytes.size());
}

void FileContents::read(const os::Source& file) {
  // One byte more lets the last read find the end. Only a pipe has more than its size says.
  auto room = static_cast<std::size_t>(stamp_.size) + 1;
  move_to_copy(room);
  while (const std::size_t count = file.read(
             {copy_.get() + bytes_.size(), std::min(room - bytes_.size(), kLongestRead)})) {
    bytes_ = {bytes_.data(), bytes_.size() + count};
    if (bytes_.size() == room) {
      room *= 2;
      move_to_copy(room);
    }
  }
}

void FileContents::move_to_copy(std::size_t room) {
  MemoryCharge charge(room);
  std::shared_ptr<std::byte> copy = allocate_uncharged_pages(room);
  auto* characters = reinterpret_cast<char*>(copy.get());
  stoppable_copy(bytes_.data(), std::ssize(bytes_), characters);
  bytes_ = {characters, bytes_.size()};
  copy_ = std::move(copy);
  charge_.swap(charge);
}

std::shared_ptr<const void> FileContents::hold(std::string_view part) const {
  if (part.empty()) {
    return shared_from_this();
  }
  const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
  const std::size_t first = offset / kBlockBytes;
  const std::size_t end = divide_rounding_up(offset + part.size(), kBlockBytes);
  for (std::size_t block = first; block < end; ++block) {
    ++holders_[block];
  }
  return {part.data(),
          [file = shared_from_this(), first, end](const void*) { file->let_go(first, end); }};
}

void FileContents::let_go(std::size_t first_block, std::size_t end_block) const {
  std::size_t first_free = first_block;
  for (std::size_t block = first_block; block < end_block; ++block) {
    if (--holders_[block] != 0) {
      give_back(std::exchange(first_free, block + 1), block);
    }
  }
  give_back(first_free, end_block);
}

void FileContents::give_back(std::size_t first_block, std::size_t end_block) const {
  if (first_block == end_block) {
    return;
  }
  const std::size_t offset = first_block * kBlockBytes;
  const std::size_t size = std::min(end_block * kBlockBytes, bytes_.size()) - offset;
  if (mapping_) {
    os::release_file_pages(mapping_.get() + offset, size);
  } else {
    os::avoid_huge_pages(copy_.get(), bytes_.size());
    os::discard_pages(copy_.get() + offset, size);
    charge_.refund(size);
  }
}

}  // namespace samebit
