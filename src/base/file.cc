#include "base/file.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "base/address.h"
#include "base/fork.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/output_file.h"

namespace samebit {
namespace {

namespace fs = std::filesystem;

/// Where the process's MappedFiles lie.
struct Mappings {
  ForkSafeMutex mutex;
  /// Each one's beginning, by its end.
  std::map<std::uintptr_t, std::uintptr_t> beginnings;
};

/// Never destroyed, since a static session may be destroyed later than any object here.
Mappings& mappings() {
  static auto* const all = new Mappings();
  return *all;
}

/// Reads to the end of the file, which is thought to have `size` bytes.
std::string_view read_to_end(const os::Source& file, std::size_t size,
                             std::shared_ptr<std::byte>& memory) {
  std::size_t room = size + 1;
  std::size_t used = 0;
  memory = allocate_bytes(room);
  while (const std::size_t count = file.read({memory.get() + used, room - used})) {
    used += count;
    if (used == room) {
      room *= 2;
      const std::shared_ptr<std::byte> full = std::exchange(memory, allocate_bytes(room));
      std::copy_n(full.get(), used, memory.get());
    }
  }
  return {reinterpret_cast<const char*>(memory.get()), used};
}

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

MappedFile::MappedFile(const fs::path& path, bool copies) {
  const os::Source file(path);
  if (!std::in_range<std::ptrdiff_t>(file.size().value_or(0))) {
    os::fail_to("map", path, std::make_error_code(std::errc::file_too_large));
  }
  const auto size = static_cast<std::size_t>(file.size().value_or(0));
  InputGuard::note_input(path);
  if (copies || !file.size()) {
    bytes_ = read_to_end(file, size, copy_);
  } else if (size > 0) {
    mapping_ = file.map();
    bytes_ = {reinterpret_cast<const char*>(mapping_.get()), size};
    const std::scoped_lock lock(mappings().mutex);
    mappings().beginnings[address_of(mapping_.get()) + size] = address_of(mapping_.get());
  }
}

MappedFile::~MappedFile() {
  if (mapping_) {
    const std::scoped_lock lock(mappings().mutex);
    mappings().beginnings.erase(address_of(mapping_.get()) + bytes_.size());
  }
}

void MappedFile::release_pages() const {
  if (mapping_) {
    os::release_file_pages(mapping_.get(), bytes_.size());
  }
}

void release_mapped_pages(const void* start, std::size_t size) {
  // Reading a byte brings back at least this much around it.
  constexpr std::size_t kWorthReleasing = std::size_t{64} << 10U;
  if (size < kWorthReleasing) {
    return;
  }
  std::unique_lock lock(mappings().mutex);
  const auto mapping = mappings().beginnings.lower_bound(address_of(start) + size);
  if (mapping == mappings().beginnings.end() || mapping->second > address_of(start)) {
    return;
  }
  lock.unlock();
  os::release_file_pages(start, size);
}

}  // namespace samebit
