#include "diff/sides/runtime.h"

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <unordered_set>

#include "base/output_file.h"
#include "base/process.h"
#include "base/scratch_folder.h"
#include "base/system.h"
#include "diff/sides/driver.h"
#include "formats/data/value_proto.h"
#include "formats/model/onnx_writer.h"
#include "runtime/environment.h"

namespace samebit::diagnose {
namespace {

namespace fs = std::filesystem;

// A message from the child starts with one of these.
constexpr char kResultMark = 'r';
constexpr char kErrorMark = 'e';
constexpr char kRefusalMark = 'n';

/// Runs `work` in a child. Rethrows its Error here, and returns any other way in which it failed.
std::optional<Failure> call_in_child(FunctionRef<void(Send)> work,
                                     FunctionRef<void(const formats::SharedBytes&)> receive) {
  std::optional<Failure> failure;
  const std::optional<std::string> death = run_in_child(
      [&](Send send) {
        try {
          work(send);
        } catch (const Refusal& refusal) {
          send(kRefusalMark + refusal.text);
        } catch (const Error& error) {
          send(kErrorMark + std::string(error.what()));
        }
      },
      [&](std::string text) {
        const char mark = text.at(0);
        formats::SharedBytes bytes = formats::share(std::move(text));
        bytes.view.remove_prefix(1);
        if (mark == kErrorMark) {
          throw_error(ErrorCode::kInvalidArgument, std::string(bytes.view));
        }
        if (mark == kRefusalMark) {
          failure = {false, escaped(bytes.view.substr(0, bytes.view.find_last_not_of(" \n") + 1))};
        } else {
          receive(bytes);
        }
      });
  return death ? Failure{true, *death} : failure;
}

std::string identify(const Driver& driver, const std::string& library) {
  std::string name;
  if (const auto failure =
          call_in_child([&](Send send) { send(kResultMark + driver.identify(library)); },
                        [&](const auto& bytes) { name = escaped(bytes.view); })) {
    fail(ErrorCode::kIo, "loading {} ends with {}", quote(library), failure->text);
  }
  return name;
}

std::vector<fs::path> entries_starting_with(const fs::path& folder, std::string_view start) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(start)) {
      entries.push_back(entry.path());
    }
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> paths_in_variable(const char* name) {
  std::vector<fs::path> paths;
  std::istringstream list(environment_variable(name).value_or(""));
  for (std::string path; std::getline(list, path, ':');) {
    paths.emplace_back(path);
  }
  return paths;
}

/// In Python's packages, from the nearest environment outwards, and then wherever the loader looks.
std::vector<std::string> installed_libraries(const Driver& driver) {
  std::vector<fs::path> prefixes = {executable_path().parent_path().parent_path()};
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    std::ranges::copy(paths_in_variable(variable), std::back_inserter(prefixes));
  }
  for (const fs::path& folder : paths_in_variable("PATH")) {
    prefixes.push_back(folder.parent_path());
  }
  for (const fs::path& home : paths_in_variable("HOME")) {
    prefixes.push_back(home / ".local");
  }
  std::vector<fs::path> sites = paths_in_variable("PYTHONPATH");
  for (const fs::path& prefix : prefixes) {
    for (const fs::path& python : entries_starting_with(prefix / "lib", "python3")) {
      sites.insert(sites.end(), {python / "site-packages", python / "dist-packages"});
    }
  }
  std::vector<std::string> libraries;
  for (const fs::path& site : sites) {
    for (const fs::path& library :
         entries_starting_with(site / driver.package / driver.folder, driver.file)) {
      libraries.push_back(library.string());
    }
  }
  libraries.insert(libraries.end(), {message("{}.1", driver.file), driver.file});
  return libraries;
}

}  // namespace

bool OtherRuntime::is_name(std::string_view description) {
  return description == kOnnxRuntimeDriver.package || description == kOpenVinoDriver.package;
}

OtherRuntime::OtherRuntime(const std::string& library, int threads)
    : driver_(library == kOpenVinoDriver.package ||
                      fs::path(library).filename().string().find("openvino_c") != std::string::npos
                  ? &kOpenVinoDriver
                  : &kOnnxRuntimeDriver),
      threads_(threads == 0 ? available_cpus() : threads) {
  if (!is_name(library)) {
    library_ = fs::absolute(library).string();
    InputGuard::note_input(library_);
    name_ = identify(*driver_, library_);
    return;
  }
  std::string reason = "only samebit's own stand-in is there";
  for (const std::string& candidate : installed_libraries(*driver_)) {
    try {
      if (name_ = identify(*driver_, candidate); !name_.starts_with("samebit")) {
        library_ = candidate;
        return;
      }
    } catch (const Error& error) {
      reason = name_.empty() ? error.what() : reason;
    }
  }
  fail(ErrorCode::kFileNotFound,
       "cannot find {} ({}); `pip install {}`, or give its library's path", driver_->title, reason,
       driver_->package);
}

bool OtherRuntime::can_stop_optimizing() const {
  return driver_->can_stop_optimizing;
}

Recording OtherRuntime::run(Model model, const Inputs& inputs, std::span<const std::string> shown,
                            bool optimizes, int threads) const {
  Graph& graph = model.graph;
  const std::unordered_set<std::string_view> wanted(shown.begin(), shown.end());
  const std::unordered_set<ValueId> outputs(graph.outputs.begin(), graph.outputs.end());
  for (ValueId id = 0; std::cmp_less(id, graph.values.size()); ++id) {
    if (wanted.contains(graph.values[id].name) && !outputs.contains(id)) {
      graph.outputs.push_back(id);
    }
  }
  Request request = {
      library_, model, "", inputs, threads, optimizes, Environment::shared()->custom_libraries};
  std::optional<ScratchFolder> scratch;
  if (!formats::fits_one_file(model)) {
    request.path = (scratch.emplace().path() / "model.onnx").string();
    formats::write_model(request.path, model);
  }
  Recording recording = {inputs};
  recording.failure = call_in_child(
      [&](Send send) {
        driver_->run(request, [&](const std::string& output, const Tensor& tensor) {
          send(kResultMark + formats::serialize_tensor(output, tensor));
        });
      },
      [&](const formats::SharedBytes& bytes) {
        recording.tensors[formats::parse_value_name(bytes.view, {})] =
            formats::parse_value(bytes, {}, {});
      });
  return recording;
}

Recording OtherRuntime::record(const Model& model, const Inputs& inputs) const {
  Recording usual = run(model, inputs, {}, true, threads_);
  if (usual.failure) {
    return usual;
  }
  Recording recording = run(model, inputs, names_to_show(model.graph), true, threads_);
  // A runtime may have a kernel for a fused group of nodes, and none for the single nodes.
  if (recording.failure) {
    return usual;
  }
  recording.usual_outputs = std::move(usual.tensors);
  return recording;
}

}  // namespace samebit::diagnose
