#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/fork.h"
#include "base/format.h"
#include "base/job.h"
#include "base/memory.h"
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

std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Reads to the end of the file, which is thought to have `size` bytes.
std::string_view read_to_end(const Descriptor& file, const fs::path& path, std::size_t size,
                             std::shared_ptr<std::byte>& memory) {
  std::size_t room = size + 1;
  std::size_t used = 0;
  memory = allocate_bytes(room);
  while (const ssize_t count = read(file.number(), memory.get() + used, room - used)) {
    if (count < 0 && errno != EINTR) {
      fail_to("read", path, errno);
    }
    used += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (used == room) {
      room *= 2;
      const std::shared_ptr<std::byte> full = std::exchange(memory, allocate_bytes(room));
      std::copy_n(full.get(), used, memory.get());
    }
    check_stop();
  }
  return {reinterpret_cast<const char*>(memory.get()), used};
}

}  // namespace

MappedFile::MappedFile(const fs::path& path, bool copies) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0 && (errno == ENOENT || errno == ENOTDIR)) {
    std::error_code ignored;
    fail(ErrorCode::kFileNotFound, "{} {}", quote(path.string()),
         fs::is_symlink(path, ignored) ? "is a link to a file that does not exist"
                                       : "does not exist");
  }
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) {
    fail_to("read", path, errno);
  }
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
    fail(ErrorCode::kIo, "{} is a {}, not a file", quote(path.string()),
         S_ISDIR(status.st_mode) ? "folder" : "device");
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (std::cmp_not_equal(size, status.st_size)) {
    fail_to("map", path, EFBIG);
  }
  InputGuard::note_input(path);
  if (copies || S_ISFIFO(status.st_mode)) {
    bytes_ = read_to_end(file, path, size, copy_);
    return;
  }
  if (size == 0) {
    return;
  }
  mapping_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (mapping_ == MAP_FAILED) {
    fail_to("map", path, errno);
  }
  bytes_ = {static_cast<const char*>(mapping_), size};
  const std::scoped_lock lock(mappings().mutex);
  mappings().beginnings[address_of(mapping_) + size] = address_of(mapping_);
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) {
    std::unique_lock lock(mappings().mutex);
    mappings().beginnings.erase(address_of(mapping_) + bytes_.size());
    lock.unlock();
    munmap(mapping_, bytes_.size());
  }
}

void MappedFile::release_pages() const {
  if (mapping_ != nullptr) {
    madvise(mapping_, bytes_.size(), MADV_DONTNEED);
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
  const std::size_t lead = address_of(start) % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(static_cast<char*>(const_cast<void*>(start)) - lead, lead + size, MADV_DONTNEED);
}

}  // namespace samebit
