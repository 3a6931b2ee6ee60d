#include "diff/sides/ort_runtime.h"

#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <unordered_set>

#include "base/output_file.h"
#include "base/process.h"
#include "base/system.h"
#include "formats/data/value_proto.h"
#include "formats/elements.h"
#include "formats/model/onnx_writer.h"
#include "formats/model/raw_data.h"

namespace samebit::diagnose {
namespace {

namespace fs = std::filesystem;

/// This version of the API has all that is used here, and releases since 1.4 serve it.
constexpr std::uint32_t kApiVersion = 4;
constexpr std::uint32_t kFirstApiWithBuildInfo = 15;
/// Beyond this, the C ABI numbers element types in its own way.
constexpr int kLastSharedType = 23;

// A message from the child starts with one of these.
constexpr char kResultMark = 'r';
constexpr char kErrorMark = 'e';
constexpr char kRefusalMark = 'n';

const OrtApiBase& load_ort(const std::string& library) {
  set_environment_variable("ORT_DISABLE_TELEMETRY", "1");
  return *reinterpret_cast<const OrtApiBase* (*)()>(load_function(library, "OrtGetApiBase"))();
}

struct Refusal {
  std::string text;
};

/// Lives only in a child, which ends without releasing anything.
class OrtCaller {
 public:
  explicit OrtCaller(const std::string& library) : api_(load_ort(library).GetApi(kApiVersion)) {}

  void run(const Model& model, const Inputs& inputs, int threads, bool optimizes, Send send) const {
    const OrtEnv* environment = make<OrtEnv*>(api_->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "samebit");
    check(api_->DisableTelemetryEvents(environment));
    auto* options = make<OrtSessionOptions*>(api_->CreateSessionOptions);
    check(api_->SetIntraOpNumThreads(options, threads));
    check(api_->SetSessionGraphOptimizationLevel(options,
                                                 optimizes ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
    OrtSession* session = nullptr;
    {
      const std::string bytes = formats::serialize_model(model);
      check(
          api_->CreateSessionFromArray(environment, bytes.data(), bytes.size(), options, &session));
    }
    std::vector<const char*> input_names;
    std::vector<const OrtValue*> values;
    for (const auto& [name, value] : inputs) {
      if (!value.is_none()) {
        input_names.push_back(name.c_str());
        values.push_back(to_ort(value));
      }
    }
    std::vector<const char*> names;
    for (const ValueId output : model.graph.outputs) {
      names.push_back(model.graph.values[output].name.c_str());
    }
    std::vector<OrtValue*> results(names.size());
    check(api_->Run(session, nullptr, input_names.data(), values.data(), values.size(),
                    names.data(), names.size(), results.data()));
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (const std::optional<Tensor> tensor = from_ort(results[index])) {
        send(kResultMark + formats::serialize_tensor(names[index], *tensor));
      }
    }
  }

 private:
  void check(OrtStatus* status) const {
    if (status != nullptr) {
      throw Refusal{api_->GetErrorMessage(status)};
    }
  }

  template <class Result, class Function, class... Arguments>
  Result make(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  const OrtValue* to_ort(const Value& value) const {
    if (value.is_sequence() || value.is_map()) {
      std::vector<const OrtValue*> parts;
      for (const Value& part :
           value.is_map() ? ValueList{value.map().keys, value.map().values} : value.sequence()) {
        parts.push_back(to_ort(part));
      }
      return make<OrtValue*>(api_->CreateValue, parts.data(), parts.size(),
                             value.is_map() ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE);
    }
    const Tensor& tensor = value.tensor();
    if (static_cast<int>(tensor.type()) > kLastSharedType) {
      fail(ErrorCode::kUnsupported, "samebit cannot pass {} to ONNX Runtime", tensor);
    }
    auto* result = make<OrtValue*>(api_->CreateTensorAsOrtValue,
                                   make<OrtAllocator*>(api_->GetAllocatorWithDefaultOptions),
                                   tensor.shape().begin(), tensor.rank(),
                                   static_cast<ONNXTensorElementDataType>(tensor.type()));
    if (tensor.type() == ElementType::kString) {
      std::vector<const char*> texts;
      std::ranges::transform(tensor.elements<std::string>(), std::back_inserter(texts),
                             [](const std::string& text) { return text.c_str(); });
      check(api_->FillStringTensor(result, texts.data(), texts.size()));
    } else {
      const Tensor raw =
          formats::bit_width(tensor.type()) < 8 ? formats::pack_narrow_elements(tensor) : tensor;
      std::copy_n(static_cast<const char*>(raw.data()), raw.byte_size(),
                  static_cast<char*>(make<void*>(api_->GetTensorMutableData, result)));
    }
    return result;
  }

  std::optional<Tensor> from_ort(OrtValue* value) const {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    if (value == nullptr || make<int>(api_->IsTensor, value) == 0 ||
        api_->GetTensorTypeAndShape(value, &info) != nullptr) {
      return std::nullopt;
    }
    const int code = make<ONNXTensorElementDataType>(api_->GetTensorElementType, info);
    const auto type = static_cast<ElementType>(code);
    Shape shape = Shape::filled(make<std::size_t>(api_->GetDimensionsCount, info), 0);
    check(api_->GetDimensions(info, shape.begin(), shape.rank()));
    if (code > kLastSharedType) {
      return std::nullopt;
    }
    if (type != ElementType::kString) {
      const auto* data = static_cast<const char*>(make<void*>(api_->GetTensorMutableData, value));
      return formats::from_raw_data(
          type, shape, {{data, static_cast<std::size_t>(formats::raw_size(type, shape))}});
    }
    Tensor tensor(type, shape);
    for (std::size_t index = 0; std::string& text : tensor.elements<std::string>()) {
      text.resize(make<std::size_t>(api_->GetStringTensorElementLength, value, index));
      check(api_->GetStringTensorElement(value, text.size(), index++, text.data()));
    }
    return tensor;
  }

  const OrtApi* api_;
};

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

/// What the library says that it is.
std::string identify_runtime(const std::string& library) {
  std::string name;
  const auto ask = [&](Send send) {
    const OrtApiBase& base = load_ort(library);
    const OrtApi* api = base.GetApi(kFirstApiWithBuildInfo);
    const std::string_view build = api == nullptr ? "" : api->GetBuildInfoString();
    send(kResultMark + (build.starts_with("samebit ")
                            ? std::string(build.substr(0, build.find(',')))
                            : message("ONNX Runtime {}", base.GetVersionString())));
  };
  if (const auto failure =
          call_in_child(ask, [&](const auto& bytes) { name = escaped(bytes.view); })) {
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
std::vector<std::string> installed_libraries() {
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
         entries_starting_with(site / "onnxruntime" / "capi", "libonnxruntime.so")) {
      libraries.push_back(library.string());
    }
  }
  libraries.insert(libraries.end(), {"libonnxruntime.so.1", "libonnxruntime.so"});
  return libraries;
}

}  // namespace

OrtRuntime::OrtRuntime(const std::string& library, int threads) : threads_(threads) {
  if (library != "onnxruntime") {
    library_ = fs::absolute(library).string();
    InputGuard::note_input(library_);
    name_ = identify_runtime(library_);
    return;
  }
  std::string reason = "only samebit's own stand-in is there";
  for (const std::string& candidate : installed_libraries()) {
    try {
      if (name_ = identify_runtime(candidate); !name_.starts_with("samebit")) {
        library_ = candidate;
        return;
      }
    } catch (const Error& error) {
      reason = name_.empty() ? error.what() : reason;
    }
  }
  fail(ErrorCode::kFileNotFound,
       "cannot find ONNX Runtime ({}); `pip install onnxruntime`, or give its library's path",
       reason);
}

Recording OrtRuntime::run(Model model, const Inputs& inputs, std::span<const std::string> shown,
                          bool optimizes) const {
  Graph& graph = model.graph;
  const std::unordered_set<std::string_view> wanted(shown.begin(), shown.end());
  const std::unordered_set<ValueId> outputs(graph.outputs.begin(), graph.outputs.end());
  for (ValueId id = 0; std::cmp_less(id, graph.values.size()); ++id) {
    if (wanted.contains(graph.values[id].name) && !outputs.contains(id)) {
      graph.outputs.push_back(id);
    }
  }
  Recording recording = {inputs};
  const int threads = threads_ == 0 ? available_cpus() : threads_;
  recording.failure = call_in_child(
      [&](Send send) { OrtCaller(library_).run(model, inputs, threads, optimizes, send); },
      [&](const formats::SharedBytes& bytes) {
        recording.tensors[formats::parse_value_name(bytes.view, {})] =
            formats::parse_value(bytes, {}, {});
      });
  return recording;
}

Recording OrtRuntime::record(const Model& model, const Inputs& inputs) const {
  Recording usual = run(model, inputs);
  if (usual.failure) {
    return usual;
  }
  Recording recording = run(model, inputs, observable_names(model.graph));
  // ONNX Runtime may have a kernel for a fused group of nodes, and none for the single nodes.
  if (recording.failure) {
    return usual;
  }
  recording.usual_outputs = std::move(usual.tensors);
  return recording;
}

}  // namespace samebit::diagnose
