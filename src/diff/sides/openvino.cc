// Calls OpenVINO's CPU device through its C interface, with its default settings. The numbers of
// its element types have changed between releases, so this lets OpenVINO make every tensor.
#include <algorithm>

#include "base/format.h"
#include "base/process.h"
#include "diff/sides/driver.h"
#include "formats/elements.h"
#include "formats/model/onnx_writer.h"
#include "formats/model/raw_data.h"
#include "lower/lower.h"
#include "runtime/environment.h"

namespace samebit::diagnose {
namespace {

/// Any of OpenVINO's objects.
using Handle = void*;

struct OpenVinoShape {
  std::int64_t rank = 0;
  const std::int64_t* lengths = nullptr;
};

struct OpenVinoVersion {
  const char* build = nullptr;
  const char* description = nullptr;
};

class OpenVinoCaller {
 public:
  explicit OpenVinoCaller(const std::string& library) : library_(library) {}

  std::string identify() const {
    const std::string_view build = make<OpenVinoVersion>("ov_get_openvino_version").build;
    return message("OpenVINO {}", build.substr(0, build.find('-')));
  }

  void run(const Request& request, Deliver deliver) const {
    Handle core = make<Handle>("ov_core_create");
    const std::string bytes = request.path.empty() ? formats::serialize_model(request.model) : "";
    Handle model = request.path.empty()
                       ? make<Handle>("ov_core_read_model_from_memory_buffer", core, bytes.data(),
                                      bytes.size(), Handle())
                       : make<Handle>("ov_core_read_model", core, request.path.c_str(), "");
    Handle compiled = nullptr;
    const std::string threads = std::to_string(request.threads);
    check(function<int(Handle, Handle, const char*, std::size_t, Handle*, ...)>(
        "ov_core_compile_model")(core, model, "CPU", 2, &compiled, "INFERENCE_NUM_THREADS",
                                 threads.c_str()));
    Handle inference = make<Handle>("ov_compiled_model_create_infer_request", compiled);
    for (const auto& [name, value] : request.inputs) {
      fill(make<Handle>("ov_infer_request_get_tensor", inference, name.c_str()), value);
    }
    call("ov_infer_request_infer", inference);
    const Graph& graph = request.model.graph;
    const LoweredGraph typed = lower(graph, Environment::shared()->registry);
    for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
      const GraphValue& output = typed.values[graph.outputs[index]];
      Handle result = make<Handle>("ov_infer_request_get_output_tensor_by_index", inference, index);
      if (const std::optional<Tensor> tensor = read(result, output.type)) {
        deliver(output.name, *tensor);
      }
    }
  }

 private:
  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(load_function(library_, name));
  }

  void check(int status) const {
    if (status != 0) {
      const char* text = function<const char*()>("ov_get_last_err_msg")();
      throw Refusal{text == nullptr ? message("status {}", status) : text};
    }
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(function<int(Arguments...)>(name)(arguments...));
  }

  template <class Result, class... Arguments>
  Result make(const char* name, Arguments... arguments) const {
    Result result{};
    call(name, arguments..., &result);
    return result;
  }

  static bool can_pass(ElementType type) {
    return type != ElementType::kString && formats::bit_width(type) >= 8;
  }

  std::span<char> bytes_in(Handle tensor) const {
    const auto size = make<std::size_t>("ov_tensor_get_byte_size", tensor);
    return {size == 0 ? nullptr : static_cast<char*>(make<void*>("ov_tensor_data", tensor)), size};
  }

  void fill(Handle target, const Value& value) const {
    if (value.is_tensor() && can_pass(value.tensor().type())) {
      const Tensor& tensor = value.tensor();
      call("ov_tensor_set_shape", target,
           OpenVinoShape{static_cast<std::int64_t>(tensor.rank()), tensor.shape().begin()});
      if (const std::span<char> bytes = bytes_in(target); bytes.size() == tensor.byte_size()) {
        std::copy_n(static_cast<const char*>(tensor.data()), bytes.size(), bytes.begin());
        return;
      }
    }
    fail(ErrorCode::kUnsupported, "samebit cannot pass {} to OpenVINO", value);
  }

  std::optional<Tensor> read(Handle tensor, const Type& type) const {
    if (!type.is_tensor() || !can_pass(type.element)) {
      return std::nullopt;
    }
    // It gives an error for the shape of a scalar, which then stays at rank 0.
    OpenVinoShape found;
    function<int(Handle, OpenVinoShape*)>("ov_tensor_get_shape")(tensor, &found);
    Shape shape = Shape::filled(found.rank, 0);
    std::copy_n(found.lengths, found.rank, shape.begin());
    const std::span<char> bytes = bytes_in(tensor);
    if (!std::cmp_equal(bytes.size(), formats::raw_size(type.element, shape))) {
      return std::nullopt;
    }
    return formats::from_raw_data(type.element, shape, {{bytes.data(), bytes.size()}});
  }

  const std::string& library_;
};

}  // namespace

const Driver kOpenVinoDriver = {
    .package = "openvino",
    .title = "OpenVINO",
    .folder = "libs",
    .file = "libopenvino_c.so",
    .can_stop_optimizing = false,
    .identify = [](const std::string& library) { return OpenVinoCaller(library).identify(); },
    .run = [](const Request& request,
              Deliver deliver) { OpenVinoCaller(request.library).run(request, deliver); }};

}  // namespace samebit::diagnose
