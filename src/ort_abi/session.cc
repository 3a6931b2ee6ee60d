#include "ort_abi/session.h"

#include <algorithm>
#include <thread>

#include "formats/model/onnx.h"
#include "formats/source.h"
#include "ort_abi/allocator.h"
#include "ort_abi/custom_operators.h"
#include "ort_abi/environment.h"
#include "runtime/engine.h"

namespace samebit::ort {
namespace {

constexpr std::string_view kDataFolderKey = "session.model_external_initializers_file_folder_path";

OrtSessionOptions settled(const OrtEnv& environment, const OrtSessionOptions* given) {
  OrtSessionOptions options = given == nullptr ? OrtSessionOptions() : *given;
  if (options.uses_environment_threads) {
    options.engine.threads = environment.threading.threads;
  }
  // Programs pass -1 for the default too.
  options.engine.threads = std::max(options.engine.threads, 0);
  options.engine = with_entries(options.engine, options.entries);
  const char* shares = find_entry(options.entries, "session.use_env_allocators");
  if (environment.has_bounded_arena && shares != nullptr && std::string_view(shares) == "1") {
    fail(ErrorCode::kUnsupported,
         "samebit cannot honour the max_mem of the environment's arena; set the limit memory "
         "instead, as in SAMEBIT_LIMITS=memory=2G");
  }
  if (!options.custom_domains.empty()) {
    options.engine.environment = environment_with(options);
  }
  return options;
}

std::unique_ptr<OrtSession> load_file(const OrtEnv& environment, std::string_view path,
                                      const OrtSessionOptions* given) {
  const OrtSessionOptions options = settled(environment, given);
  auto model = std::make_shared<LoadedModel>(
      [&] { return formats::read_model(path, options.engine.copy_files, options.supplies); },
      options);
  if (!options.saved_model_path.empty()) {
    formats::save_model(formats::read_file(path).view, options.saved_model_path, options.supplies);
  }
  return std::make_unique<OrtSession>(std::move(model));
}

std::unique_ptr<OrtSession> load_bytes(const OrtEnv& environment, const void* data,
                                       std::size_t size, const OrtSessionOptions* given) {
  const OrtSessionOptions options = settled(environment, given);
  const std::span bytes = array_of(static_cast<const char*>(data), size, "model_data");
  const char* folder = find_entry(options.entries, kDataFolderKey);
  auto model = std::make_shared<LoadedModel>(
      [&] {
        return formats::parse_model(std::as_bytes(bytes), folder == nullptr ? "" : folder,
                                    options.engine.copy_files, options.supplies);
      },
      options);
  if (!options.saved_model_path.empty()) {
    formats::save_model({bytes.data(), bytes.size()}, options.saved_model_path, options.supplies);
  }
  return std::make_unique<OrtSession>(std::move(model));
}

/// The outputs for Session::run_into. Empty if no place holds its elements as a Tensor does.
std::vector<NamedValue> supplied_outputs(const std::vector<std::string>& names,
                                         std::span<OrtValue* const> places) {
  const auto is_plain = [](const OrtValue* place) {
    return place != nullptr && place->type.is_tensor() &&
           place->type.element != ElementType::kString && !is_packed(place->type.element);
  };
  std::vector<NamedValue> outputs;
  if (std::ranges::any_of(places, is_plain)) {
    outputs.reserve(names.size());
    for (std::size_t index = 0; index < names.size(); ++index) {
      outputs.push_back({names[index], is_plain(places[index]) ? places[index]->stored : Value()});
    }
  }
  return outputs;
}

/// One call of Run or RunAsync.
struct Request {
  Request(const char* const* input_names, const OrtValue* const* input_values,
          std::size_t input_count, const char* const* wanted, std::size_t output_count,
          OrtValue** results)
      : output_names(texts_of(wanted, output_count, "output_names")),
        places(array_of(results, output_count, "outputs")) {
    const std::span values = array_of(input_values, input_count, "inputs");
    inputs.reserve(input_count);
    for (std::string& name : texts_of(input_names, input_count, "input_names")) {
      const OrtValue* value = values[inputs.size()];
      if (value == nullptr) {
        fail(ErrorCode::kInvalidArgument, "input {} is NULL", quote(name));
      }
      inputs.push_back({std::move(name), unwrap(*value)});
    }
  }

  /// After an error, the places that were null still are.
  void fulfil(LoadedModel& model, const OrtRunOptions* options) const {
    std::vector<OrtValue> results = model.run(inputs, output_names, places, options);
    std::vector<std::unique_ptr<OrtValue>> made(places.size());
    for (std::size_t index = 0; index < places.size(); ++index) {
      if (places[index] == nullptr) {
        made[index] = std::make_unique<OrtValue>();
      } else {
        expect_room(*places[index], results[index], output_names[index]);
      }
    }
    for (std::size_t index = 0; index < places.size(); ++index) {
      places[index] = made[index] ? made[index].release() : places[index];
      write_into(*places[index], std::move(results[index]));
    }
  }

  std::vector<NamedValue> inputs;
  std::vector<std::string> output_names;
  /// Each is null, or a value for the output to be written into.
  std::span<OrtValue*> places;
};

void run(const OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
         const OrtValue* const* inputs, std::size_t input_count, const char* const* output_names,
         std::size_t output_count, OrtValue** outputs) {
  Request(input_names, inputs, input_count, output_names, output_count, outputs)
      .fulfil(*session.model, options);
}

void run_async(const OrtSession& session, const OrtRunOptions* given,
               const char* const* input_names, const OrtValue* const* inputs,
               std::size_t input_count, const char* const* output_names, std::size_t output_count,
               OrtValue** outputs, RunAsyncCallbackFn callback, void* context) {
  required(callback, "run_async_callback");
  auto work = [=, model = session.model, options = given == nullptr ? OrtRunOptions() : *given,
               request = std::optional<Request>(std::in_place, input_names, inputs, input_count,
                                                output_names, output_count, outputs)]() mutable {
    OrtStatus* status = nullptr;
    try {
      request->fulfil(*model, &options);
    } catch (...) {
      status = current_status(index_of<&OrtApi::RunAsync>());
    }
    // The callback may let the process end, so nothing of the caller's is left to release after it.
    request.reset();
    model.reset();
    callback(context, outputs, status == nullptr ? output_count : 0, status);
  };
  std::thread(std::move(work)).detach();
}

}  // namespace

LoadedModel::LoadedModel(FunctionRef<Model()> read, const OrtSessionOptions& options)
    : sizes_(options.sizes), profiler_(options.profile_prefix), session_(profiler_.load([&] {
        return load_session([&] { return witness_.meet(read()); }, options.engine);
      })) {}

ValueInfo LoadedModel::with_sizes(ValueInfo value) const {
  for (Dimension& dimension : value.shape ? *value.shape : std::span<Dimension>()) {
    if (const auto given = sizes_.find(dimension.name); !dimension.size && given != sizes_.end()) {
      dimension = {.size = given->second};
    }
  }
  return value;
}

std::vector<OrtValue> LoadedModel::run(const std::vector<NamedValue>& given,
                                       const std::vector<std::string>& output_names,
                                       std::span<OrtValue* const> places,
                                       const OrtRunOptions* options) {
  if (output_names.empty()) {
    fail(ErrorCode::kInvalidArgument, "no output is asked for");
  }
  RunOptions run_options;
  if (options != nullptr) {
    run_options = options->settings.start();
    run_options.cancel = options->terminate.get();
  }
  std::vector<OrtValue> results;
  results.reserve(output_names.size());
  const std::vector<NamedValue> supplied = supplied_outputs(output_names, places);
  const auto compute = [&] {
    return profiler_.run(run_options, [&](const RunOptions& own) {
      return supplied.empty() ? session_.run(given, output_names, own)
                              : session_.run_into(given, supplied, own);
    });
  };
  for (Value& value : witness_.watch(given, output_names, compute)) {
    Type declared;
    if (value.is_sequence()) {
      const std::vector<ValueInfo>& known = session_.declared_outputs();
      const auto output = std::ranges::find(known, output_names[results.size()], &ValueInfo::name);
      declared = output == known.end() ? Type() : output->type;
    }
    results.push_back(wrap(std::move(value), declared));
  }
  return results;
}

void install_session(OrtApi& api) {
  define<&OrtApi::CreateSession>(api, load_file);
  define<&OrtApi::CreateSessionWithPrepackedWeightsContainer>(api, load_file);
  define<&OrtApi::CreateSessionFromArray>(api, load_bytes);
  define<&OrtApi::CreateSessionFromArrayWithPrepackedWeightsContainer>(api, load_bytes);
  define<&OrtApi::ReleaseSession>(api, destroy<OrtSession>);
  define<&OrtApi::Run>(api, run);
  define<&OrtApi::RunAsync>(api, run_async);
  define<&OrtApi::SessionEndProfiling>(api, [](const OrtSession& session, OrtAllocator& allocator) {
    return copy_text(session.model->profiler().finish(), allocator);
  });
  define<&OrtApi::SessionGetProfilingStartTimeNs>(
      api, [](const OrtSession& session) { return session.model->profiler().start_nanoseconds(); });
}

}  // namespace samebit::ort
