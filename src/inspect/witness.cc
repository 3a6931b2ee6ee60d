#include "inspect/witness.h"

#include <algorithm>
#include <mutex>

#include "base/format.h"
#include "base/output_file.h"
#include "base/system.h"
#include "formats/model/onnx_writer.h"
#include "redirect/ledger.h"

namespace samebit::diagnose {
namespace {

namespace fs = std::filesystem;
using redirect::Event;

constexpr int kCapturedRuns = 3;

/// Programs have many files that are called model.onnx, and load each in many processes. So a case
/// is named after the model's contents too.
std::string case_name(const Model& model) {
  std::vector<Value> contents;
  if (formats::fits_one_file(model)) {
    Tensor bytes(ElementType::kString, {});
    bytes.elements<std::string>()[0] = formats::serialize_model(model);
    contents.emplace_back(std::move(bytes));
  } else {
    for (const GraphValue& value : model.graph.values) {
      contents.emplace_back(value.constant.value_or(Tensor::of<std::string>({}, {value.name})));
    }
  }
  return message("{}-{:.8}", model.path.empty() ? "model" : fs::path(model.path).stem().string(),
                 fingerprint(contents));
}

/// A file's number is its value's place among the `declared` ones. Any other value is left out.
void save_value(const fs::path& data_set, std::string_view role,
                const std::vector<ValueInfo>& declared, const std::string& name,
                const Value& value) {
  const auto found = std::ranges::find(declared, name, &ValueInfo::name);
  if (found != declared.end()) {
    write_file(data_set / message("{}_{}.pb", role, found - declared.begin()),
               formats::serialize_value(name, value, found->type));
  }
}

}  // namespace

Model Witness::meet(Model model) {
  if (environment_variable(redirect::kLedgerVariable)) {
    name_ = model.path.empty() ? message("a model in memory ({})", quote(model.metadata.graph_name))
                               : quote(model.path);
    is_unreported_ = true;
  }
  if (const std::optional folder = environment_variable(redirect::kCaptureVariable)) {
    folder_ = *folder;
    model_ = model;
    signature_ = signature_of(model.graph);
    std::ranges::copy(signature_.optional_inputs, std::back_inserter(signature_.inputs));
    is_capturing_ = true;
  }
  return model;
}

std::optional<fs::path> Witness::claim_data_set() {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<Model> model = std::exchange(model_, std::nullopt)) {
    is_capturing_ = false;
    folder_ /= case_name(*model);
    fs::create_directories(folder_);
    if (!fs::exists(folder_ / "model.onnx")) {
      formats::write_model(folder_ / "model.onnx", *model);
    }
    is_capturing_ = true;
  }
  for (int number = 0; is_capturing_ && number < kCapturedRuns; ++number) {
    // Only one of several processes can make a folder.
    if (fs::path path = folder_ / message("test_data_set_{}", number); fs::create_directory(path)) {
      record(Event::kCaptured, escaped(folder_.string()).c_str());
      return path;
    }
  }
  is_capturing_ = false;
  return std::nullopt;
}

std::vector<Value> Witness::watch(const std::vector<NamedValue>& inputs,
                                  const std::vector<std::string>& output_names,
                                  FunctionRef<std::vector<Value>()> run) {
  if (is_unreported_ && is_unreported_.exchange(false)) {
    record(Event::kSamebitRan, name_.c_str());
  }
  if (!is_capturing_) {
    return run();
  }
  std::optional<fs::path> data_set;
  const auto try_to = [&](FunctionRef<void()> save) {
    try {
      save();
    } catch (const std::exception& error) {
      record(Event::kFault, message("cannot capture {}: {}", name_, escaped(error.what())).c_str());
      is_capturing_ = false;
      if (std::error_code ignored; data_set) {
        fs::remove_all(*std::exchange(data_set, std::nullopt), ignored);
      }
    }
  };
  // The inputs come first, since they are worth most when the run fails.
  try_to([&] {
    data_set = claim_data_set();
    for (const NamedValue& input : data_set ? inputs : std::vector<NamedValue>()) {
      save_value(*data_set, "input", signature_.inputs, input.name, input.value);
    }
  });
  std::vector<Value> results = run();
  try_to([&] {
    for (std::size_t index = 0; data_set && index < results.size(); ++index) {
      save_value(*data_set, "output", signature_.outputs,
                 output_names.empty() ? signature_.outputs[index].name : output_names[index],
                 results[index]);
    }
  });
  return results;
}

}  // namespace samebit::diagnose
