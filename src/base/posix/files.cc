#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <poll.h>
#include <algorithm>
#include <cerrno>

#include "base/format.h"
#include "base/job.h"
#include "base/os.h"

namespace samebit::os {
namespace {

namespace fs = std::filesystem;

/// macOS refuses to move 2 GiB in one call.
constexpr std::size_t kLongestTransfer = std::size_t{1} << 28U;

constexpr int kPatienceMs = 5;

struct Descriptor {
  Descriptor(const fs::path& path, int flags)
      : number(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() {
    if (number >= 0) {
      close(number);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number;
};

int number_of(const std::shared_ptr<void>& handle) {
  return static_cast<const Descriptor*>(handle.get())->number;
}

std::error_code last_error() {
  return {errno, std::generic_category()};
}

std::error_code write_all(const Descriptor& file, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count =
          write(file.number, rest.data(), std::min(rest.size(), kLongestTransfer));
      if (count >= 0) {
        rest.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        return last_error();
      }
    }
  }
  return {};
}

/// Gives the file the permissions of the one that it will replace, and then its content.
std::error_code fill(const Descriptor& file, const fs::path& target,
                     std::span<const std::string_view> pieces) {
  if (struct stat older{}; stat(target.c_str(), &older) == 0) {
    fchmod(file.number, older.st_mode & 0777U);
  }
  const std::error_code error = write_all(file, pieces);
  return error || fsync(file.number) == 0 ? error : last_error();
}

}  // namespace

Source::Source(const fs::path& path)
    : path_(path), handle_(std::make_shared<Descriptor>(path_, O_RDONLY | O_NONBLOCK)) {
  struct stat status{};
  if (number_of(handle_) < 0 || fstat(number_of(handle_), &status) != 0) {
    fail_to("read", path, last_error());
  }
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
    fail(ErrorCode::kIo, "{} is a {}, not a file", quote(path.string()),
         S_ISDIR(status.st_mode) ? "folder" : "device");
  }
}

FileStamp Source::stamp() const {
  struct stat status{};
  if (fstat(number_of(handle_), &status) != 0) {
    fail_to("read", path_, last_error());
  }
  if (!S_ISREG(status.st_mode)) {
    return {};
  }
#ifdef __APPLE__
  const timespec written = status.st_mtimespec;
#else
  const timespec written = status.st_mtim;
#endif
  // Wraps for times that are centuries away.
  const std::uint64_t nanoseconds =
      static_cast<std::uint64_t>(written.tv_sec) * 1'000'000'000 + written.tv_nsec;
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size),
          static_cast<std::int64_t>(nanoseconds)};
}

std::size_t Source::read(std::span<std::byte> buffer) const {
  while (true) {
    check_stop();
    // A pipe may keep us waiting for ever, and a file never does.
    if (pollfd input{number_of(handle_), POLLIN, 0}; poll(&input, 1, kPatienceMs) <= 0) {
      continue;
    }
    const ssize_t count =
        ::read(number_of(handle_), buffer.data(), std::min(buffer.size(), kLongestTransfer));
    if (count >= 0) {
      return static_cast<std::size_t>(count);
    }
    if (errno != EINTR && errno != EAGAIN) {
      fail_to("read", path_, last_error());
    }
  }
}

std::shared_ptr<const std::byte> Source::map(std::size_t size) const {
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, number_of(handle_), 0);
  if (start == MAP_FAILED) {
    fail_to("map", path_, last_error());
  }
  return {static_cast<const std::byte*>(start), [=](const std::byte*) { munmap(start, size); }};
}

std::error_code write_stream(const fs::path& path, std::span<const std::string_view> pieces) {
  const Descriptor stream(path, O_WRONLY);
  return stream.number < 0 ? last_error() : write_all(stream, pieces);
}

std::error_code write_draft(const fs::path& draft, const fs::path& target,
                            std::span<const std::string_view> pieces) {
#ifdef O_TMPFILE
  // A file that has no name until it is complete, so that a kill leaves nothing behind.
  if (const Descriptor file(draft.parent_path() / ".", O_WRONLY | O_TMPFILE); file.number >= 0) {
    const std::string name = message("/proc/self/fd/{}", file.number);
    const std::error_code error = fill(file, target, pieces);
    if (error || linkat(AT_FDCWD, name.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return error;
    }
  }
#endif
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
  return file.number < 0 ? last_error() : fill(file, target, pieces);
}

fs::path resolve_links(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

}  // namespace samebit::os
