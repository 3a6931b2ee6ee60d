// What every reader of a file format shares: bytes that tensors may point into, messages that say
// where a fault lies, and naming a file that is of another kind than expected.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/format.h"
#include "samebit/tensor.h"

namespace samebit::formats {

static_assert(std::endian::native == std::endian::little, "tensors are read in place");

/// Bytes, and what keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  /// Null unless the owner is a hold on a file's contents.
  const FileContents* file = nullptr;

  /// Some of these bytes. For a file, the result does not keep the others alive.
  SharedBytes part(std::string_view some) const;
};

SharedBytes read_file(const std::filesystem::path& path, FileAccess access = FileAccess::kCopy);
/// Copies the bytes so that, as for a file, the memory of parts that nobody holds is freed.
SharedBytes copy_as_file(std::string_view bytes);
SharedBytes share(std::string bytes);

/// The unsigned integer that at most eight bytes encode, lowest first.
std::uint64_t little_endian(std::string_view bytes);
std::string little_endian_bytes(std::uint64_t value, std::size_t width);

/// A tensor over `bytes`, which must be exactly its elements. Bools other than 0 become 1.
Tensor tensor_over(ElementType type, const Shape& shape, const SharedBytes& bytes);

/// Calls `read`, and puts `place` and a colon before the message of any Error that it throws.
template <class Read>
auto within(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", place, error.what());
  }
}

inline constexpr std::string_view kLfsMagic = "version https://git-lfs";

/// Whether the bytes have no control character but tabs and line ends.
bool is_text(std::string_view bytes);

/// What these bytes are if they are of a kind that people mistake for a model or a tensor, with the
/// remedy. It completes "the file is ...".
std::optional<std::string> identify_stray_file(std::string_view bytes);

}  // namespace samebit::formats
