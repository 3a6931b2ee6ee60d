#include "base/output_file.h"

#include <atomic>
#include <utility>

#include "base/format.h"
#include "base/os.h"
#include "base/system.h"

namespace samebit {
namespace {

namespace fs = std::filesystem;

thread_local InputGuard* current_guard = nullptr;

std::error_code replace_file(const fs::path& path, std::span<const std::string_view> pieces) {
  std::error_code ignored;
  const fs::path target = fs::is_symlink(path, ignored) && fs::exists(path, ignored)
                              ? os::resolve_links(path, ignored)
                              : path;
  static std::atomic<unsigned> drafts_made = 0;
  fs::path draft;
  std::error_code error = std::make_error_code(std::errc::file_exists);
  // The name may be taken: processes in different containers can share an ID and a folder.
  while (error == std::errc::file_exists) {
    draft = target.parent_path() / message(".samebit-{}-{}.part", process_id(), drafts_made++);
    error = os::write_draft(draft, target, pieces);
  }
  if (!error) {
    fs::rename(draft, target, error);
  }
  if (error) {
    fs::remove(draft, ignored);
  }
  return error;
}

}  // namespace

void write_file(const fs::path& path, std::span<const std::string_view> pieces) {
  std::error_code error;
  // Renaming would replace a pipe or a device instead of writing to it.
  if (fs::is_other(path, error)) {
    error = os::write_stream(path, pieces);
  } else {
    InputGuard::expect_no_input(path);
    error = replace_file(path, pieces);
  }
  if (error) {
    os::fail_to("write", path, error);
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
