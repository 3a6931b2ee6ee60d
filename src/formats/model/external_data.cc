#include "formats/model/external_data.h"

#include <algorithm>

#include "base/format.h"
#include "base/os.h"

namespace samebit::formats {
namespace {

namespace fs = std::filesystem;

#ifdef __EMSCRIPTEN__
constexpr std::string_view kRemedyForMissingData =
    "give that along with the model, as externalData";
#else
constexpr std::string_view kRemedyForMissingData = "copy that along with the model";
#endif

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

/// A Hugging Face cache keeps a repository's files in REPOSITORY/blobs, and links to them from the
/// folders in REPOSITORY/snapshots. A blob may itself be a link into CACHE/blobs/XX, which all
/// repositories share. `file` is where `link` leads in the end.
bool is_blob_of_snapshot(const fs::path& link, const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path blobs = file.parent_path();
  if (blobs.filename() == "blobs" && lies_in(folder, blobs.parent_path() / "snapshots")) {
    return true;
  }
  // The shared store holds other repositories' files too, so the way there must lead through a blob
  // of this one.
  const fs::path store = blobs.parent_path();
  const fs::path blob = link.parent_path() / fs::read_symlink(link, error);
  const fs::path own_blobs = error ? fs::path() : os::resolve_links(blob.parent_path(), error);
  const fs::path repository = own_blobs.parent_path();
  return !error && own_blobs.filename() == "blobs" && lies_in(folder, repository / "snapshots") &&
         store == repository.parent_path() / "blobs" &&
         fs::exists(store / ".huggingface-shared-blobs", error);
}

}  // namespace

ExternalData::ExternalData(const fs::path& folder, FileAccess access)
    : folder_(folder), access_(access) {}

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
    fail(ErrorCode::kFileNotFound, "its data is in the file {}, which is missing; {}",
         quote(path.string()), kRemedyForMissingData);
  }
  if (!lies_in(file, folder) && !is_blob_of_snapshot(path, file, folder)) {
    fail(ErrorCode::kInvalidModel,
         "its data is in {}, a link that leads outside the model's folder; put a copy there",
         quote(path.string()));
  }
  return file;
}

const SharedBytes& ExternalData::contents_of(const std::string& location) {
  if (!resolved_.contains(location)) {
    resolved_.emplace(location, resolve(location));
  }
  const fs::path& path = resolved_.at(location);
  if (!files_.contains(path)) {
    files_.emplace(path, read_file(path, access_));
  }
  return files_.at(path);
}

SharedBytes ExternalData::read(const std::string& location, std::uint64_t offset,
                               std::optional<std::uint64_t> length, const Supplies& supplies) {
  const SharedBytes* supplied = supplies.find_file(location);
  const SharedBytes& file = supplied == nullptr ? contents_of(location) : *supplied;
  const std::string_view bytes = file.view;
  if (offset > bytes.size() || length.value_or(0) > bytes.size() - offset) {
    const bool is_pointer = bytes.starts_with("version ");
    fail(ErrorCode::kMalformedFile,
         "it needs {} bytes at offset {} of {}, which has {} bytes and is {}", length.value_or(0),
         offset, quote(location), bytes.size(),
         (is_pointer ? identify_stray_file(bytes) : std::nullopt).value_or("probably truncated"));
  }
  return file.part(bytes.substr(offset, length.value_or(std::string_view::npos)));
}

std::vector<DataFile> ExternalData::files() const {
  std::vector<DataFile> files;
  files.reserve(resolved_.size());
  for (const auto& [location, path] : resolved_) {
    files.push_back({location, files_.at(path).file->stamp()});
  }
  return files;
}

}  // namespace samebit::formats
