// Finds the models, data sets and data files in the folder of a test case.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

namespace samebit::formats {

/// The entries, sorted, without pipes, devices, and hidden ones such as the "._" files of macOS.
/// Throws, naming the folder, if it cannot be listed.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// The folder above, also for paths such as "." and "a/".
std::filesystem::path parent_of(const std::filesystem::path& path);

struct TestDataFile {
  std::filesystem::path path;
  std::size_t position = 0;
};

/// The files ROLE_N.pb, by rising N. `role` is "input" or "output".
std::vector<TestDataFile> data_files_in(const std::filesystem::path& folder, std::string_view role);

bool is_data_set(const std::filesystem::path& folder);

/// Set 2 comes before set 10.
std::vector<std::filesystem::path> data_sets_in(const std::filesystem::path& folder);

std::vector<std::filesystem::path> models_in(const std::filesystem::path& folder);

}  // namespace samebit::formats
