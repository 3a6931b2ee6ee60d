// Calls ONNX Runtime through its C ABI.
#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <algorithm>
#include <filesystem>

#include "base/format.h"
#include "base/process.h"
#include "base/system.h"
#include "diff/sides/driver.h"
#include "formats/elements.h"
#include "formats/model/onnx_writer.h"
#include "formats/model/raw_data.h"
#include "redirect/ledger.h"

namespace samebit::diagnose {
namespace {

/// This version of the API has all that is used here, and releases since 1.4 serve it.
constexpr std::uint32_t kApiVersion = 4;
constexpr std::uint32_t kFirstApiWithBuildInfo = 15;
/// Beyond this, the C ABI numbers element types in its own way.
constexpr int kLastSharedType = 23;

const OrtApiBase& load_ort(const std::string& library) {
  set_environment_variable("ORT_DISABLE_TELEMETRY", "1");
  std::string path = library;
  if (const std::size_t slash = path.rfind('/');
      slash != std::string::npos && environment_variable(redirect::kLedgerVariable)) {
    path.replace(slash, 1, redirect::kLiteralPathMark);
  }
  return *reinterpret_cast<const OrtApiBase* (*)()>(load_function(path, "OrtGetApiBase"))();
}

class OrtCaller {
 public:
  explicit OrtCaller(const std::string& library) : api_(load_ort(library).GetApi(kApiVersion)) {}

  void run(const Request& request, Deliver deliver) const {
    const auto& [library, model, path, inputs, threads, optimizes, custom_libraries] = request;
    const OrtEnv* environment = make<OrtEnv*>(api_->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "samebit");
    check(api_->DisableTelemetryEvents(environment));
    auto* options = make<OrtSessionOptions*>(api_->CreateSessionOptions);
    check(api_->SetIntraOpNumThreads(options, threads));
    check(api_->SetSessionGraphOptimizationLevel(options,
                                                 optimizes ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
    for (const std::string& custom : custom_libraries) {
      make<void*>(api_->RegisterCustomOpsLibrary, options, custom.c_str());
    }
    OrtSession* session = nullptr;
    if (!path.empty()) {
      check(
          api_->CreateSession(environment, std::filesystem::path(path).c_str(), options, &session));
    } else {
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
        deliver(names[index], *tensor);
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

std::string identify_ort(const std::string& library) {
  const OrtApiBase& base = load_ort(library);
  const OrtApi* api = base.GetApi(kFirstApiWithBuildInfo);
  const std::string_view build = api == nullptr ? "" : api->GetBuildInfoString();
  return build.starts_with("samebit ") ? std::string(build.substr(0, build.find(',')))
                                       : message("ONNX Runtime {}", base.GetVersionString());
}

void run_ort(const Request& request, Deliver deliver) {
  OrtCaller(request.library).run(request, deliver);
}

}  // namespace

const Driver kOnnxRuntimeDriver = {.package = "onnxruntime",
                                   .title = "ONNX Runtime",
                                   .folder = "capi",
                                   .file = "libonnxruntime.so",
                                   .can_stop_optimizing = true,
                                   .identify = identify_ort,
                                   .run = run_ort};

}  // namespace samebit::diagnose
