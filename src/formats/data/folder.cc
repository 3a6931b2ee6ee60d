#include "formats/data/folder.h"

#include <algorithm>
#include <string>

#include "base/format.h"
#include "base/parse.h"

namespace samebit::formats {

namespace fs = std::filesystem;

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    // Opening a pipe that came in a stranger's archive would wait for ever.
    std::error_code ignored;
    if (!entry->path().filename().string().starts_with('.') && !entry->is_other(ignored)) {
      entries.push_back(entry->path());
    }
  }
  if (error == std::errc::no_such_file_or_directory) {
    fail(ErrorCode::kFileNotFound, "{} does not exist", quote(folder.string()));
  }
  if (error) {
    fail(ErrorCode::kIo, "cannot list {}: {}", quote(folder.string()), error.message());
  }
  std::ranges::sort(entries);
  return entries;
}

fs::path parent_of(const fs::path& path) {
  return (path / "..").lexically_normal();
}

std::vector<TestDataFile> data_files_in(const fs::path& folder, std::string_view role) {
  const std::string prefix = std::string(role) + "_";
  std::vector<TestDataFile> files;
  for (const fs::path& path : list_folder(folder)) {
    const std::string stem = path.stem().string();
    if (path.extension() != ".pb" || !stem.starts_with(prefix)) {
      continue;
    }
    const auto position = parse_number<std::size_t>(stem.substr(prefix.size()));
    if (!position) {
      fail(ErrorCode::kMalformedFile, "{} should be named {}N.pb, with a number for N",
           quote(path.string()), prefix);
    }
    files.push_back({path, *position});
  }
  std::ranges::stable_sort(files, {}, &TestDataFile::position);
  return files;
}

bool is_data_set(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_directory(folder, ignored) &&
         std::ranges::any_of(list_folder(folder), [](const fs::path& path) {
           const std::string name = path.filename().string();
           return name.ends_with(".pb") &&
                  (name.starts_with("input_") || name.starts_with("output_"));
         });
}

std::vector<fs::path> data_sets_in(const fs::path& folder) {
  std::vector<fs::path> sets = list_folder(folder);
  std::erase_if(sets, [](const fs::path& path) { return !is_data_set(path); });
  std::ranges::stable_sort(sets, {}, [](const fs::path& path) { return path.native().size(); });
  return sets;
}

std::vector<fs::path> models_in(const fs::path& folder) {
  std::vector<fs::path> models = list_folder(folder);
  std::erase_if(models, [](const fs::path& path) {
    std::error_code ignored;
    return (path.extension() != ".onnx" && path.extension() != ".ort") ||
           fs::is_directory(path, ignored);
  });
  return models;
}

}  // namespace samebit::formats
