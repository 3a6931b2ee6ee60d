#include "base/scratch_folder.h"

#include "base/format.h"
#include "base/system.h"

namespace samebit {

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  for (int number = 0; !error; ++number) {
    path_ = std::filesystem::absolute(parent / message("samebit-{}-{}", process_id(), number));
    if (std::filesystem::create_directory(path_, error)) {
      std::filesystem::permissions(path_, std::filesystem::perms::owner_all, error);
      return;
    }
  }
  fail(ErrorCode::kIo, "cannot make a temporary folder: {}", error.message());
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace samebit
