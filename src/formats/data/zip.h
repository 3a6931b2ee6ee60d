// Zip archives, as far as NumPy's .npz files need them: stored or deflated members, and Zip64.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/source.h"

namespace samebit::formats {

struct ZipMember {
  std::string name;
  SharedBytes bytes;
};

bool is_zip(std::string_view bytes);

/// Verifies each member's checksum.
std::vector<ZipMember> parse_zip(const SharedBytes& archive);

struct ZipEntry {
  std::string name;
  std::vector<SharedBytes> pieces;
};

/// Stores the entries uncompressed and undated, so that equal entries give equal files.
void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries);

}  // namespace samebit::formats
