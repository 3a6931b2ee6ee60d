#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/descriptor.h"
#include "base/system.h"

namespace samebit {
namespace {

namespace fs = std::filesystem;

thread_local InputGuard* current_guard = nullptr;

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

/// Gives the file the permissions of the one that it will replace, and then its content.
bool fill(const Descriptor& file, const fs::path& target,
          std::span<const std::string_view> pieces) {
  if (struct stat older{}; stat(target.c_str(), &older) == 0) {
    fchmod(file.number(), older.st_mode & 0777U);
  }
  return write_all(file, pieces) && fsync(file.number()) == 0;
}

/// Writes a file that has no name until it is complete, so that a kill leaves nothing behind. False
/// if the system or the file system has no such files.
bool write_unnamed([[maybe_unused]] const fs::path& draft, [[maybe_unused]] const fs::path& target,
                   [[maybe_unused]] std::span<const std::string_view> pieces) {
#ifdef O_TMPFILE
  const fs::path folder = draft.parent_path() / ".";
  const Descriptor file(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (file.number() < 0) {
    return false;
  }
  if (!fill(file, target, pieces)) {
    fail_to("write", target, errno);
  }
  const std::string name = message("/proc/self/fd/{}", file.number());
  return linkat(AT_FDCWD, name.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
#else
  return false;
#endif
}

}  // namespace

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
  InputGuard::expect_no_input(path);
  const fs::path target = fs::is_symlink(path, unresolved) && fs::exists(path, unresolved)
                              ? fs::canonical(path, unresolved)
                              : path;
  static std::atomic<unsigned> drafts_made = 0;
  const fs::path draft =
      target.parent_path() / message(".samebit-{}-{}.part", process_id(), drafts_made.fetch_add(1));
  const auto abandon = [&](int cause) {
    fs::remove(draft, unresolved);
    fail_to("write", path, cause);
  };
  if (!write_unnamed(draft, target, pieces)) {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number() < 0 || !fill(file, target, pieces)) {
      abandon(errno);
    }
  }
  if (std::rename(draft.c_str(), target.c_str()) != 0) {
    abandon(errno);
  }
}

InputGuard::InputGuard(std::string_view remedy)
    : outer_(std::exchange(current_guard, this)), remedy_(remedy) {}

InputGuard::~InputGuard() {
  current_guard = outer_;
}

void InputGuard::note_input(const fs::path& path) {
  if (current_guard != nullptr) {
    current_guard->inputs_.push_back(path);
  }
}

void InputGuard::expect_no_input(const fs::path& path) {
  if (current_guard == nullptr) {
    return;
  }
  for (const fs::path& input : current_guard->inputs_) {
    if (std::error_code ignored; fs::equivalent(path, input, ignored)) {
      fail(ErrorCode::kInvalidArgument, "writing {} would replace an input; {}",
           quote(path.string()), current_guard->remedy_);
    }
  }
}

}  // namespace samebit
