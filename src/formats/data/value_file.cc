#include "formats/data/value_file.h"

#include <algorithm>
#include <set>

#include "formats/data/json.h"
#include "formats/data/json_value.h"
#include "formats/data/npy.h"
#include "formats/data/table.h"
#include "formats/data/value_proto.h"

namespace samebit::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNpySuffix = ".npy";
constexpr std::size_t kSniffedBytes = 512;

bool has_text(const fs::path& path, std::string_view bytes) {
  return path.extension() != ".pb" && !bytes.empty() &&
         (is_text(bytes.substr(0, kSniffedBytes)) || bytes.starts_with("\xFF\xFE") ||
          bytes.starts_with("\xFE\xFF"));
}

bool is_json(const fs::path& path, std::string_view bytes) {
  using namespace std::string_view_literals;
  // Past any byte-order mark, and the zeros of UTF-16.
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFF\xFE\0"sv);
  return first != std::string_view::npos &&
         (path.extension() == ".json" ||
          (has_text(path, bytes) && (bytes[first] == '[' || bytes[first] == '{')));
}

/// The members, under the names of their arrays.
std::vector<ZipMember> parse_npz(const SharedBytes& bytes) {
  std::vector<ZipMember> arrays;
  std::set<std::string> names;
  for (ZipMember& member : parse_zip(bytes)) {
    if (!member.name.ends_with(kNpySuffix)) {
      fail(ErrorCode::kMalformedFile, "it is a zip archive but no .npz file: it holds {}",
           quote(member.name));
    }
    member.name.resize(member.name.size() - kNpySuffix.size());
    if (!names.insert(member.name).second) {
      fail(ErrorCode::kMalformedFile, "it holds two arrays named {}", quote(member.name));
    }
    arrays.push_back(std::move(member));
  }
  return arrays;
}

Value parse_array(const ZipMember& array, const ValueInfo& input) {
  return within("array " + quote(array.name),
                [&] { return parse_npy(array.bytes, input.type.element); });
}

Value pick_array(const std::vector<ZipMember>& arrays, const ValueInfo& input) {
  std::vector<std::string> names;
  for (const ZipMember& array : arrays) {
    if (array.name == input.name || arrays.size() == 1) {
      return parse_array(array, input);
    }
    names.push_back(quote(array.name));
  }
  fail(ErrorCode::kInvalidArgument, "it has no array named {} among [{}]", quote(input.name),
       join(names));
}

void add_entries(const std::string& name, const Value& value, std::vector<ZipEntry>& entries) {
  if (value.is_tensor()) {
    const std::string file = name + std::string(kNpySuffix);
    if (std::ranges::count(entries, file, &ZipEntry::name) != 0) {
      fail(ErrorCode::kInvalidArgument, "two arrays would be named {}", quote(name));
    }
    entries.push_back({file, serialize_npy(value.tensor())});
  } else if (value.is_map()) {
    add_entries(name + ".keys", value.map().keys, entries);
    add_entries(name + ".values", value.map().values, entries);
  } else if (value.is_sequence()) {
    for (std::size_t index = 0; index < value.sequence().size(); ++index) {
      add_entries(message("{}.{}", name, index), value.sequence()[index], entries);
    }
  }
}

}  // namespace

Value read_value(const fs::path& path, const ValueInfo& input, std::vector<std::string>& notes) {
  const SharedBytes bytes = read_file(path);
  return within("cannot read " + quote(path.string()), [&]() -> Value {
    if (is_zip(bytes.view)) {
      return pick_array(parse_npz(bytes), input);
    }
    if (bytes.view.starts_with(kNpyMagic)) {
      return parse_npy(bytes, input.type.element);
    }
    if (is_json(path, bytes.view)) {
      return value_from_json(parse_json(bytes.view), input.type);
    }
    const std::optional<std::string> kind = identify_stray_file(bytes.view);
    if (has_text(path, bytes.view) && !bytes.view.starts_with('<') &&
        !bytes.view.starts_with(kLfsMagic)) {
      return parse_table(bytes.view, input, notes);
    }
    if (kind && path.extension() != ".pb") {
      fail(ErrorCode::kMalformedFile, "it is no .npy, .npz, .pb, JSON or CSV file, but {}", *kind);
    }
    return parse_value(bytes, input.type, path.parent_path());
  });
}

std::vector<NamedValue> read_values(
    const fs::path& path, FunctionRef<const ValueInfo*(const std::string& name)> declaration_of) {
  const SharedBytes bytes = read_file(path);
  return within("cannot read " + quote(path.string()), [&] {
    std::vector<NamedValue> values;
    if (is_zip(bytes.view)) {
      for (const ZipMember& array : parse_npz(bytes)) {
        if (const ValueInfo* input = declaration_of(array.name)) {
          values.push_back({array.name, parse_array(array, *input)});
        }
      }
      return values;
    }
    const Json json = is_json(path, bytes.view) ? parse_json(bytes.view) : Json();
    if (!json.is_object()) {
      fail(ErrorCode::kMalformedFile, "it is no .npz file or JSON object of named inputs, but {}",
           identify_stray_file(bytes.view).value_or("of another format"));
    }
    for (const auto& member : json.get_ref<const Json::object_t&>()) {
      const std::string& name = member.first;
      if (const ValueInfo* input = declaration_of(name)) {
        const auto convert = [&] { return value_from_json(member.second, input->type); };
        values.push_back({name, within("input " + quote(name), convert)});
      }
    }
    return values;
  });
}

void write_npz(const fs::path& path, std::span<const NamedValue> values) {
  std::vector<ZipEntry> entries;
  within("cannot write " + quote(path.string()), [&] {
    for (const auto& [name, value] : values) {
      add_entries(name, value, entries);
    }
  });
  write_zip(path, entries);
}

}  // namespace samebit::formats
