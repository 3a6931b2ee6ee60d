// The files beside a model that hold its large weights. A model may come from anyone, so it can
// only name files in its own folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/model/supplies.h"
#include "graph/model.h"

namespace samebit::formats {

class ExternalData {
 public:
  /// Refuses every location.
  ExternalData() = default;

  /// Locations are relative to `folder`, and links may not lead out of it. The exception is a
  /// snapshot in a Hugging Face cache, whose files are links to the blobs of its repository.
  explicit ExternalData(const std::filesystem::path& folder, FileAccess access = FileAccess::kCopy);

  /// Without a length, reads to the end of the file. Each file is read from disk only once, and
  /// not at all if it is among the `supplies`.
  SharedBytes read(const std::string& location, std::uint64_t offset,
                   std::optional<std::uint64_t> length, const Supplies& supplies);

  /// The files that have been read, sorted by location.
  std::vector<DataFile> files() const;

 private:
  std::filesystem::path resolve(const std::string& location) const;
  const SharedBytes& contents_of(const std::string& location);

  std::optional<std::filesystem::path> folder_;
  FileAccess access_ = FileAccess::kCopy;
  /// By resolved path, since many locations can name one file.
  std::map<std::filesystem::path, SharedBytes> files_;
  std::map<std::string, std::filesystem::path> resolved_;
};

}  // namespace samebit::formats
