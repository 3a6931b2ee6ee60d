// A diagnosis as text, as JSON, as a page, and as test cases.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "diff/finding.h"
#include "formats/data/json_type.h"

namespace samebit::diagnose {

/// The whole report except the notes.
std::string to_text(const Diagnosis& diagnosis);
formats::Json to_json(const Diagnosis& diagnosis);

/// Writes an HTML page that needs no other file, and has no script.
void write_page(const std::filesystem::path& path, const Diagnosis& diagnosis);

/// A test case for each finding that has one, in a numbered folder. Returns those folders.
std::vector<std::string> write_reproducers(const std::filesystem::path& folder,
                                           const Diagnosis& diagnosis);

}  // namespace samebit::diagnose
