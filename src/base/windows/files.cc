#include <windows.h>

#include <algorithm>
#include <string>

#include "base/format.h"
#include "base/job.h"
#include "base/os.h"

namespace samebit::os {
namespace {

namespace fs = std::filesystem;

using Handle = std::shared_ptr<void>;

constexpr std::size_t kLongestTransfer = std::size_t{1} << 28U;

/// Others may replace or delete the file meanwhile, but not write into it. Null after a failure.
Handle open_handle(const fs::path& path, DWORD access, DWORD disposition) {
  const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_DELETE;
  HANDLE handle = CreateFileW(path.c_str(), access, sharing, nullptr, disposition,
                              FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return handle == INVALID_HANDLE_VALUE ? nullptr : Handle(handle, CloseHandle);
}

std::error_code last_error() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

std::error_code write_all(const Handle& file, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    for (DWORD count = 0; !rest.empty(); rest.remove_prefix(count)) {
      const auto length = static_cast<DWORD>(std::min(rest.size(), kLongestTransfer));
      if (WriteFile(file.get(), rest.data(), length, &count, nullptr) == 0) {
        return last_error();
      }
    }
  }
  return {};
}

}  // namespace

Source::Source(const fs::path& path)
    : path_(path), handle_(open_handle(path, GENERIC_READ, OPEN_EXISTING)) {
  if (!handle_) {
    fail_to("read", path, last_error());
  }
  const DWORD kind = GetFileType(handle_.get());
  if (kind == FILE_TYPE_PIPE) {
    return;
  }
  BY_HANDLE_FILE_INFORMATION facts{};
  if (kind != FILE_TYPE_DISK || GetFileInformationByHandle(handle_.get(), &facts) == 0 ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    fail(ErrorCode::kIo, "{} is a {}, not a file", quote(path.string()),
         kind == FILE_TYPE_DISK ? "folder" : "device");
  }
}

FileStamp Source::stamp() const {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(handle_.get()) != FILE_TYPE_DISK ||
      GetFileInformationByHandle(handle_.get(), &facts) == 0) {
    return {};
  }
  const auto joined = [](DWORD high, DWORD low) { return std::uint64_t{high} << 32U | low; };
  // Windows counts in steps of 100 ns from 1601.
  constexpr std::uint64_t kStepsBefore1970 = 116'444'736'000'000'000;
  const std::uint64_t steps =
      joined(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime);
  return {joined(facts.nFileIndexHigh, facts.nFileIndexLow),
          joined(facts.nFileSizeHigh, facts.nFileSizeLow),
          static_cast<std::int64_t>((steps - kStepsBefore1970) * 100)};
}

std::size_t Source::read(std::span<std::byte> buffer) const {
  check_stop();
  DWORD count = 0;
  const auto length = static_cast<DWORD>(std::min(buffer.size(), kLongestTransfer));
  if (ReadFile(handle_.get(), buffer.data(), length, &count, nullptr) == 0 &&
      GetLastError() != ERROR_BROKEN_PIPE) {
    fail_to("read", path_, last_error());
  }
  return count;
}

std::shared_ptr<const std::byte> Source::map(std::size_t size) const {
  const Handle mapping(CreateFileMappingW(handle_.get(), nullptr, PAGE_READONLY, 0, 0, nullptr),
                       CloseHandle);
  const void* start = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (start == nullptr) {
    fail_to("map", path_, last_error());
  }
  // Only an open handle keeps writers away.
  return {static_cast<const std::byte*>(start),
          [file = handle_](const std::byte* view) { UnmapViewOfFile(view); }};
}

std::error_code write_stream(const fs::path& path, std::span<const std::string_view> pieces) {
  const Handle stream = open_handle(path, GENERIC_WRITE, OPEN_EXISTING);
  return stream ? write_all(stream, pieces) : last_error();
}

std::error_code write_draft(const fs::path& draft, const fs::path& /*target*/,
                            std::span<const std::string_view> pieces) {
  const Handle file = open_handle(draft, GENERIC_WRITE, CREATE_NEW);
  const std::error_code error = file ? write_all(file, pieces) : last_error();
  return error || FlushFileBuffers(file.get()) != 0 ? error : last_error();
}

// MinGW's std::filesystem follows neither links nor junctions.
fs::path resolve_links(const fs::path& path, std::error_code& error) {
  const Handle file = open_handle(path, 0, OPEN_EXISTING);
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(file ? GetFinalPathNameByHandleW(file.get(), name.data(), UNICODE_STRING_MAX_CHARS, 0)
                   : 0);
  error = name.empty() ? last_error() : std::error_code();
  constexpr std::wstring_view kShare = LR"(\\?\UNC\)";
  constexpr std::wstring_view kDrive = LR"(\\?\)";
  if (name.starts_with(kShare)) {
    return name.replace(0, kShare.size(), LR"(\\)");
  }
  return name.erase(0, name.starts_with(kDrive) ? kDrive.size() : 0);
}

}  // namespace samebit::os
