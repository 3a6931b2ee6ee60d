#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <system_error>

#include "base/format.h"

namespace samebit {
namespace {

namespace fs = std::filesystem;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// Where the process's MappedFiles lie.
struct Mappings {
  std::mutex mutex;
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

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, int cause) {
  fail(ErrorCode::kIo, "cannot {} {}: {}", verb, quote(path.string()),
       std::generic_category().message(cause));
}

std::string read_to_end(const Descriptor& file, const fs::path& path) {
  std::string content;
  std::array<char, 16384> buffer{};
  while (const ssize_t count = read(file.number(), buffer.data(), buffer.size())) {
    if (count > 0) {
      content.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      fail_to("read", path, errno);
    }
  }
  return content;
}

/// Leaves the cause of a failure in errno.
bool write_all(const Descriptor& file, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count = write(file.number(), rest.data(), rest.size());
      if (count >= 0) {
        rest.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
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
  if (S_ISFIFO(status.st_mode)) {
    piped_ = read_to_end(file, path);
    bytes_ = piped_;
    return;
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::kIo, "{} is a {}, not a file", quote(path.string()),
         S_ISDIR(status.st_mode) ? "folder" : "device");
  }
  const auto size = static_cast<std::size_t>(status.st_size);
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

void write_file(const fs::path& path, std::span<const std::string_view> pieces) {
  std::error_code unresolved;
  if (fs::is_other(path, unresolved)) {
    // Renaming would replace a pipe or a device instead of writing to it.
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.number() < 0 || !write_all(stream, pieces)) {
      fail_to("write", path, errno);
    }
    return;
  }
  const fs::path resolved = fs::canonical(path, unresolved);
  const fs::path& target = unresolved ? path : resolved;
  static std::atomic<unsigned> drafts_made = 0;
  const fs::path draft =
      target.parent_path() / message(".samebit-{}-{}.part", getpid(), drafts_made.fetch_add(1));
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.number() < 0) {
    fail_to("write", path, errno);
  }
  if (!write_all(file, pieces) || fsync(file.number()) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    fail_to("write", path, cause);
  }
}

}  // namespace samebit
