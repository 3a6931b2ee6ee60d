#include "cli/inputs.h"

#include <algorithm>

#include "base/suggestion.h"
#include "diff/test_runner.h"
#include "formats/data/json.h"
#include "formats/data/json_value.h"
#include "formats/data/value_file.h"

namespace samebit::cli {
namespace {

namespace fs = std::filesystem;

const ValueInfo* find_input(const Session& session, std::string_view name) {
  for (const auto* inputs : {&session.inputs(), &session.optional_inputs()}) {
    if (const auto found = std::ranges::find(*inputs, name, &ValueInfo::name);
        found != inputs->end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::string list_inputs(const Session& session) {
  std::vector<std::string> inputs;
  for (const ValueInfo& input : session.inputs()) {
    inputs.push_back(message("{} ({})", quote(input.name), input));
  }
  return inputs.empty() ? "it needs none" : "its inputs are " + join(inputs);
}

[[noreturn]] void reject_name(std::string_view name, const Session& session) {
  fail(ErrorCode::kInvalidArgument, "the model has no input {}{}; {}", quote(name),
       suggest_name(name, names_of(session.inputs())), list_inputs(session));
}

Value read_literal_or_file(const std::string& text, const ValueInfo& input,
                           std::vector<std::string>& notes) {
  std::error_code ignored;
  formats::Json literal;
  try {
    literal = formats::parse_json(text);
  } catch (const Error&) {
    if (fs::exists(fs::symlink_status(text, ignored))) {
      std::vector<std::string> own;
      Value value = formats::read_value(text, input, own);
      for (const std::string& note : own) {
        notes.push_back(message("in {}, {}", quote(text), note));
      }
      return value;
    }
    if (text.empty() || std::string_view("[{\"").find(text.front()) != std::string_view::npos) {
      throw;
    }
    const bool looks_like_path =
        text.find('/') != std::string::npos || fs::path(text).has_extension();
    fail(ErrorCode::kFileNotFound, "{} does not exist{}", quote(text),
         looks_like_path && text.find(',') == std::string::npos
             ? ""
             : ", and is no JSON such as [1.5, 2] or \"text\"");
  }
  return formats::value_from_json(literal, input.type);
}

}  // namespace

NamedValue read_assignment(const std::string& assignment, const Session& session,
                           std::vector<std::string>& notes) {
  const std::size_t first = assignment.find('=');
  if (first == std::string::npos) {
    fail(ErrorCode::kInvalidArgument,
         "--input: {} is not NAME=FILE or NAME=LITERAL; for this model, {}", quote(assignment),
         list_inputs(session));
  }
  // A name may itself hold an equals sign.
  for (std::size_t mark = first; mark != std::string::npos; mark = assignment.find('=', mark + 1)) {
    if (const ValueInfo* input = find_input(session, assignment.substr(0, mark))) {
      const auto read = [&] {
        return read_literal_or_file(assignment.substr(mark + 1), *input, notes);
      };
      return {input->name, formats::within("input " + quote(input->name), read)};
    }
  }
  reject_name(assignment.substr(0, first), session);
}

std::vector<NamedValue> read_data(const fs::path& path, const Session& session,
                                  std::vector<std::string>& notes) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    formats::TestData data = formats::read_test_data(path, diagnose::signature_of(session));
    notes.insert(notes.end(), data.notes.begin(), data.notes.end());
    return std::move(data.inputs);
  }
  const auto declaration_of = [&](const std::string& name) {
    const ValueInfo* input = find_input(session, name);
    if (input == nullptr &&
        std::ranges::count(session.declared_outputs(), name, &ValueInfo::name) == 0) {
      reject_name(name, session);
    }
    return input;
  };
  return formats::read_values(path, declaration_of);
}

std::map<std::string, std::int64_t> named_sizes(const std::vector<NamedValue>& inputs,
                                                const Session& session) {
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [name, value] : inputs) {
    const ValueInfo* input = find_input(session, name);
    if (!value.is_tensor() || !input->shape || input->shape->size() != value.tensor().rank()) {
      continue;
    }
    for (std::size_t axis = 0; axis < input->shape->size(); ++axis) {
      if (const std::string& dimension = (*input->shape)[axis].name; !dimension.empty()) {
        sizes.emplace(dimension, value.tensor().shape()[axis]);
      }
    }
  }
  return sizes;
}

}  // namespace samebit::cli
