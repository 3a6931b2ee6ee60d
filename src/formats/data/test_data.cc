// Binds the files of a data set to a model's inputs and outputs.
#include <algorithm>

#include "formats/data/folder.h"
#include "formats/data/test_case.h"
#include "formats/data/value_proto.h"
#include "formats/model/onnx.h"

namespace samebit::formats {
namespace {

namespace fs = std::filesystem;

/// The inputs or the outputs of a model.
struct Slots {
  std::string_view role;
  std::vector<ValueInfo> values;
  /// How many of the values, from the first on, a file can be bound to by its number.
  std::size_t positions = 0;

  const ValueInfo* at(std::size_t position) const {
    return position < positions ? &values[position] : nullptr;
  }
  std::string names() const { return list_names(std::span(values).first(positions)); }
};

struct OpenFile : TestDataFile {
  SharedBytes bytes;
  std::string name;
  /// The model's input or output that is called `name`, or null.
  const ValueInfo* named = nullptr;

  std::string subject() const { return quote(path.string()); }
};

OpenFile open_file(const TestDataFile& data_file, const Slots& slots) {
  OpenFile file = {data_file, read_file(data_file.path)};
  within("cannot read " + file.subject(), [&] {
    // Where the name lies in the file depends on the kind of value, so each slot has to look.
    for (const ValueInfo& slot : slots.values) {
      if (parse_value_name(file.bytes.view, slot.type) == slot.name) {
        file.named = &slot;
        file.name = slot.name;
        return;
      }
    }
    const ValueInfo* placed = slots.at(file.position);
    file.name = parse_value_name(file.bytes.view, placed == nullptr ? Type() : placed->type);
  });
  return file;
}

Value read_file(const OpenFile& file, const Type& type) {
  return within("cannot read " + file.subject(),
                [&] { return parse_value(file.bytes, type, file.path.parent_path()); });
}

const ValueInfo& choose_slot(const OpenFile& file, const Slots& slots, bool some_name_matches,
                             std::vector<std::string>& notes) {
  const ValueInfo* placed = slots.at(file.position);
  const std::string file_name = file.path.filename().string();
  if (file.named != nullptr) {
    if (placed != nullptr && placed->name != file.name) {
      notes.push_back(message("{} is bound by its name to {} {}; its position would give {}",
                              file_name, slots.role, quote(file.name), quote(placed->name)));
    }
    return *file.named;
  }
  if (!file.name.empty() && (some_name_matches || placed == nullptr)) {
    fail(ErrorCode::kInvalidArgument, "{} holds {}, but the model's {}s are {}", file.subject(),
         quote(file.name), slots.role, slots.names());
  }
  if (placed == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{} holds no name, and the model has no {} at position {}",
         file.subject(), slots.role, file.position);
  }
  if (!file.name.empty()) {
    notes.push_back(message(
        "{} is bound by its position to {} {}; it is named {}, but no {} file has a name that the "
        "model knows",
        file_name, slots.role, quote(placed->name), quote(file.name), slots.role));
  }
  return *placed;
}

std::vector<NamedValue> bind_files(const fs::path& folder, const Slots& slots,
                                   std::vector<std::string>& notes) {
  std::vector<OpenFile> files;
  for (const TestDataFile& file : data_files_in(folder, slots.role)) {
    files.push_back(open_file(file, slots));
  }
  const bool some_name_matches =
      std::ranges::any_of(files, [](const OpenFile& file) { return file.named != nullptr; });
  std::vector<NamedValue> values;
  for (const OpenFile& file : files) {
    const ValueInfo& slot = choose_slot(file, slots, some_name_matches, notes);
    // A graph may list one value as several outputs.
    if (std::ranges::count(values, slot.name, &NamedValue::name) >=
        std::ranges::count(slots.values, slot.name, &ValueInfo::name)) {
      const auto first = std::ranges::find(values, slot.name, &NamedValue::name) - values.begin();
      fail(ErrorCode::kInvalidArgument, "{} and {} are both bound to {} {}", files[first].subject(),
           file.subject(), slots.role, quote(slot.name));
    }
    values.push_back({slot.name, read_file(file, slot.type)});
  }
  return values;
}

/// What the files say of themselves, for a data set that has no model beside it.
std::vector<ValueInfo> names_in_files(const fs::path& folder, std::string_view role) {
  std::vector<ValueInfo> values;
  for (const TestDataFile& data_file : data_files_in(folder, role)) {
    const OpenFile file = open_file(data_file, {});
    if (file.name.empty()) {
      fail(ErrorCode::kInvalidArgument,
           "{} holds no name, and there is no model beside its folder to give it one",
           file.subject());
    }
    if (std::ranges::count(values, file.name, &ValueInfo::name) == 0) {
      values.push_back({.name = file.name});
    }
  }
  return values;
}

fs::path first_data_set(const fs::path& folder) {
  if (is_data_set(folder)) {
    return folder;
  }
  const std::vector<fs::path> sets = data_sets_in(folder);
  if (sets.empty()) {
    fail(ErrorCode::kFileNotFound, "{} holds no input_N.pb or output_N.pb, nor does a folder in it",
         quote(folder.string()));
  }
  return sets.front();
}

}  // namespace

TestData read_test_data(const fs::path& folder, const Signature& signature) {
  const fs::path set = first_data_set(folder);
  Slots inputs = {"input", signature.inputs, signature.inputs.size()};
  inputs.values.insert(inputs.values.end(), signature.optional_inputs.begin(),
                       signature.optional_inputs.end());
  TestData data;
  data.inputs = bind_files(set, inputs, data.notes);
  data.outputs =
      bind_files(set, {"output", signature.outputs, signature.outputs.size()}, data.notes);
  return data;
}

TestData read_test_data(const fs::path& folder) {
  const fs::path set = first_data_set(folder);
  const std::vector<fs::path> models = models_in(parent_of(set));
  if (models.empty()) {
    return read_test_data(
        set, {.inputs = names_in_files(set, "input"), .outputs = names_in_files(set, "output")});
  }
  const auto usual = std::ranges::find(models, "model.onnx", &fs::path::filename);
  const fs::path& model = usual == models.end() ? models.front() : *usual;
  TestData data = read_test_data(set, signature_of(read_model(model).graph));
  if (models.size() > 1) {
    data.notes.push_back(
        message("of {} models, {} was used", models.size(), quote(model.string())));
  }
  return data;
}

}  // namespace samebit::formats
