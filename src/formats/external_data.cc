#include "formats/external_data.h"

#include <algorithm>

#include "base/format.h"
#include "base/os.h"

namespace samebit::formats {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

bool is_blob_of_snapshot(const fs::path& file, const fs::path& folder) {
  const fs::path blobs = file.parent_path();
  return blobs.filename() == "blobs" && lies_in(folder, blobs.parent_path() / "snapshots");
}

}  // namespace

ExternalData::ExternalData(const fs::path& folder, bool copies_files)
    : folder_(folder), copies_files_(copies_files) {}

fs::path ExternalData::resolve(const std::string& location) const {
  if (!folder_) {
    fail(ErrorCode::kInvalidArgument,
         "its data is in the file {}; load the model from its path, or give its data folder",
         quote(location));
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (location.empty() || location.find('\0') != std::string::npos || relative.has_root_path() ||
      *relative.begin() == "..") {
    fail(ErrorCode::kInvalidModel, "its data is said to be in {}, outside the model's folder",
         quote(location));
  }
  const fs::path path = *folder_ / relative;
  std::error_code error;
  const fs::path folder = os::resolve_links(*folder_ / ".", error);
  fs::path file = error ? path : os::resolve_links(path, error);
  if (error || !fs::is_regular_file(file, error)) {
    fail(ErrorCode::kFileNotFound,
         "its data is in the file {}, which is missing; copy that along with the model",
         quote(path.string()));
  }
  if (!lies_in(file, folder) && !is_blob_of_snapshot(file, folder)) {
    fail(ErrorCode::kInvalidModel,
         "its data is in {}, a link that leads outside the model's folder; put a copy there",
         quote(path.string()));
  }
  return file;
}

SharedBytes ExternalData::read(const std::string& location, std::uint64_t offset,
                               std::optional<std::uint64_t> length) {
  if (!resolved_.contains(location)) {
    resolved_.emplace(location, resolve(location));
  }
  const fs::path& path = resolved_.at(location);
  if (!files_.contains(path)) {
    files_.emplace(path, std::make_shared<const MappedFile>(path, copies_files_));
  }
  const std::shared_ptr<const MappedFile>& file = files_.at(path);
  const std::string_view bytes = file->bytes();
  if (offset > bytes.size() || length.value_or(0) > bytes.size() - offset) {
    const bool is_pointer = bytes.starts_with("version ");
    fail(ErrorCode::kMalformedFile,
         "it needs {} bytes at offset {} of {}, which has {} bytes and is {}", length.value_or(0),
         offset, quote(location), bytes.size(),
         (is_pointer ? identify_stray_file(bytes) : std::nullopt).value_or("probably truncated"));
  }
  return {bytes.substr(offset, length.value_or(std::string_view::npos)), file};
}

std::vector<std::shared_ptr<const MappedFile>> ExternalData::files() const {
  std::vector<std::shared_ptr<const MappedFile>> files;
  for (const auto& [path, file] : files_) {
    files.push_back(file);
  }
  return files;
}

}  // namespace samebit::formats
