// Writes files so that each is complete or absent, and none takes the place of an input.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace samebit {

/// Writes the pieces one after another. The file appears, or replaces an older one, only once all
/// of it is on disk. Throws ErrorCode::kIo, naming the file.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);
inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  write_file(path, std::span(&bytes, 1));
}

/// While one lives, write_file() refuses to replace a file that its thread has read meanwhile.
class InputGuard {
 public:
  /// `remedy` ends the message of a refusal.
  explicit InputGuard(std::string_view remedy = "choose another name");
  ~InputGuard();
  InputGuard(const InputGuard&) = delete;
  InputGuard& operator=(const InputGuard&) = delete;

  static void note_input(const std::filesystem::path& path);
  static void expect_no_input(const std::filesystem::path& path);

 private:
  InputGuard* outer_;
  std::string_view remedy_;
  std::vector<std::filesystem::path> inputs_;
};

}  // namespace samebit
