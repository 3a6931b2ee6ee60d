#include "cli/installation.h"

#include "base/system.h"

namespace samebit::cli {

std::optional<std::string> find_ort_library() {
  const std::filesystem::path folder = executable_path().parent_path();
  for (const std::filesystem::path& prefix : {folder, folder.parent_path()}) {
    const std::filesystem::path library = prefix / "lib" / "samebit" / SAMEBIT_ORT_FILE;
    if (std::error_code ignored; !folder.empty() && std::filesystem::exists(library, ignored)) {
      return library.string();
    }
  }
  return std::nullopt;
}

}  // namespace samebit::cli
