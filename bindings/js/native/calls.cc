#include "calls.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/parse.h"
#include "base/suggestion.h"
#include "diff/sides/recording.h"
#include "formats/data/json.h"
#include "formats/data/value_file.h"
#include "formats/model/onnx.h"
#include "runtime/engine.h"
#include "runtime/environment.h"
#include "selftest/generated_models.h"
#include "selftest/selftest.h"

namespace samebit::js {
namespace {

struct State {
  /// Kept for good. Ending a worker means waiting for it, which a page's main thread must not do.
  std::shared_ptr<const Environment> environment = Environment::shared();
  std::map<int, Session> sessions;
  int last_session = 0;
};

State& state() {
  static State only;
  return only;
}

const Session& session_of(const Json& request) {
  return state().sessions.at(request.at("session").get<int>());
}

std::uint64_t whole_number(const Json& request, const char* name) {
  const auto text = request.at(name).get<std::string>();
  const auto number = parse_number<std::uint64_t>(text);
  if (!number) {
    fail(ErrorCode::kInvalidArgument, "{} must be a whole number from 0 to 2^64 - 1, not {}", name,
         quote(text));
  }
  return *number;
}

SessionOptions session_options_of(const Json& request) {
  const Json& options = request.at("options");
  return {.backend = options.at("backend").get<std::string>(),
          .threads = options.at("threads").get<int>(),
          .seed = whole_number(options, "seed"),
          .quantizes_activations = options.at("quantizesActivations").get<bool>()};
}

Model model_of(const Json& request) {
  return formats::read_model(request.at("model").get<std::string>());
}

Json describe(const std::vector<ValueInfo>& values) {
  Json list = Json::array();
  for (const ValueInfo& value : values) {
    Json shape = Json::array();
    for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>())) {
      shape.push_back(dimension.size ? Json(*dimension.size) : Json(dimension.name));
    }
    list.push_back(Json::object({{"name", value.name},
                                 {"isTensor", value.type.is_tensor()},
                                 {"type", value.type.element},
                                 {"shape", shape}}));
  }
  return list;
}

Json start(const Json& request, Parcel& /*parcel*/) {
  for (const auto& [name, value] : request.at("limits").items()) {
    set_limit(name, whole_number(request.at("limits"), name.c_str()));
  }
  state();
  return Json::object({{"version", version()},
                       {"target", default_target()},
                       {"numerics", numerics_version()},
                       {"families", diagnose::model_families().size()}});
}

Json load(const Json& request, Parcel& /*parcel*/) {
  const Session session =
      load_session([&] { return model_of(request); }, session_options_of(request));
  Json reply = Json::object({{"session", ++state().last_session},
                             {"inputs", describe(session.inputs())},
                             {"outputs", describe(session.outputs())}});
  state().sessions.emplace(state().last_session, session);
  return reply;
}

Json run(const Json& request, Parcel& parcel) {
  RunOptions options;
  if (request.contains("runIndex")) {
    options.run_index = whole_number(request, "runIndex");
  }
  if (request.contains("timeout")) {
    constexpr std::uint64_t kCentury = std::uint64_t{1} << 42U;
    options.deadline =
        std::chrono::steady_clock::now() +
        std::chrono::milliseconds(std::min(whole_number(request, "timeout"), kCentury));
  }
  Json outputs = Json::array();
  for (const Value& output :
       session_of(request).run(named_values_from(request.at("inputs")),
                               request.at("outputs").get<std::vector<std::string>>(), options)) {
    outputs.push_back(parcel.add(output));
  }
  return outputs;
}

Json release(const Json& request, Parcel& /*parcel*/) {
  state().sessions.erase(request.at("session").get<int>());
  return nullptr;
}

/// Null for one of the model's outputs, which a file of inputs may hold too.
const ValueInfo* find_input(const Session& session, const std::string& name, bool may_be_output) {
  for (const auto* inputs : {&session.inputs(), &session.optional_inputs()}) {
    if (const auto found = std::ranges::find(*inputs, name, &ValueInfo::name);
        found != inputs->end()) {
      return &*found;
    }
  }
  if (!may_be_output || std::ranges::count(session.outputs(), name, &ValueInfo::name) == 0) {
    fail(ErrorCode::kInvalidArgument, "the model has no input {}{}", quote(name),
         suggest_name(name, names_of(session.inputs())));
  }
  return nullptr;
}

Json read(const Json& request, Parcel& parcel) {
  const Session& session = session_of(request);
  const auto file = request.at("file").get<std::string>();
  std::vector<std::string> notes;
  std::vector<NamedValue> values;
  if (request.contains("input")) {
    const ValueInfo& input = *find_input(session, request.at("input").get<std::string>(), false);
    values.push_back({input.name, formats::read_value(file, input, notes)});
  } else {
    values = formats::read_values(
        file, [&](const std::string& name) { return find_input(session, name, true); });
  }
  return Json::object({{"values", parcel.add(values)}, {"notes", notes}});
}

Json take_fingerprint(const Json& request, Parcel& /*parcel*/) {
  return fingerprint(value_from(request.at("values")).sequence());
}

Json trace(const Json& request, Parcel& /*parcel*/) {
  const Model model = model_of(request);
  const SessionOptions options = session_options_of(request);
  diagnose::write_trace(request.at("output").get<std::string>(),
                        {.runtime = diagnose::describe_samebit(options),
                         .platform = "WebAssembly",
                         .graph = diagnose::graph_fingerprint(model.graph),
                         .samples = {diagnose::record_samebit(
                             model, named_values_from(request.at("inputs")), options)}},
                        request.at("hashesOnly").get<bool>());
  return nullptr;
}

Json selftest(const Json& request, Parcel& /*parcel*/) {
  Json rows = Json::array();
  for (const diagnose::SelftestResult& result :
       diagnose::run_selftest_family(request.at("family").get<std::size_t>())) {
    rows.push_back(Json::object({{"family", result.family},
                                 {"kernel", result.kernel},
                                 {"target", result.target},
                                 {"fingerprint", result.fingerprint},
                                 {"expected", result.expected}}));
  }
  return rows;
}

}  // namespace

Json answer(std::string_view call, const Json& request, Parcel& parcel) {
  static const std::map<std::string_view, Json (*)(const Json&, Parcel&)> calls = {
      {"start", start}, {"load", load},   {"run", run},           {"release", release},
      {"read", read},   {"trace", trace}, {"selftest", selftest}, {"fingerprint", take_fingerprint},
  };
  return calls.at(call)(request, parcel);
}

}  // namespace samebit::js
