// The files beside a model that hold its large weights. A model may come from anyone, so it can
// only name files in its own folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "formats/source.h"

namespace samebit::formats {

class ExternalData {
 public:
  /// Refuses every location.
  ExternalData() = default;

  /// Locations are relative to `folder`, and links may not lead out of it. The exception is a
  /// snapshot in a Hugging Face cache, whose files are links into that cache's `blobs` folder.
  explicit ExternalData(const std::filesystem::path& folder, bool copies_files = false);

  /// Without a length, the rest of the file. Each file is mapped once.
  SharedBytes read(const std::string& location, std::uint64_t offset,
                   std::optional<std::uint64_t> length);

  std::vector<std::shared_ptr<const MappedFile>> files() const;

 private:
  std::filesystem::path resolve(const std::string& location) const;

  std::optional<std::filesystem::path> folder_;
  bool copies_files_ = false;
  /// By resolved path, since one file has any number of spellings.
  std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> files_;
  std::map<std::string, std::filesystem::path> resolved_;
};

}  // namespace samebit::formats
