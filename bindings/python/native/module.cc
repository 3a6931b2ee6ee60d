// The extension module samebit._native. It holds what must be fast or must call the library; the
// Python files of the package give it ONNX Runtime's interface.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <exception>
#include <unordered_map>
#include <utility>

#include "base/format.h"
#include "cuda/fusions.h"
#include "diagnosis.h"
#include "formats/data/test_case.h"
#include "formats/model/onnx.h"
#include "generation.h"
#include "inspect/profiler.h"
#include "inspect/witness.h"
#include "lower/lower.h"
#include "ops/standard_operators.h"
#include "ort_abi/custom_operators.h"
#include "runtime/config_entries.h"
#include "runtime/engine.h"
#include "samebit/session.h"
#include "values.h"

namespace samebit::python {
namespace {

using nb::literals::operator""_a;

/// The part of Python's RunOptions that the engine reads.
struct RunControl : RunSettings {
  std::atomic<bool> terminate = false;
};

const char* exception_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "InvalidArgument";
    case ErrorCode::kFileNotFound:
      return "FileNotFound";
    case ErrorCode::kIo:
      return "IoFailed";
    case ErrorCode::kMalformedFile:
      return "MalformedFile";
    case ErrorCode::kInvalidModel:
      return "InvalidModel";
    case ErrorCode::kUnsupported:
      return "Unsupported";
    case ErrorCode::kRunFailed:
      return "RunFailed";
    case ErrorCode::kOutOfMemory:
      return "OutOfMemory";
    case ErrorCode::kCancelled:
      return "Cancelled";
    case ErrorCode::kLimitExceeded:
      return "LimitExceeded";
  }
  return "Error";
}

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const bool is_unknown = dynamic_cast<const UnknownOperatorError*>(&error) != nullptr;
    const nb::object type =
        nb::module_::import_("samebit._errors")
            .attr(is_unknown ? "UnknownOperator" : exception_name(error.code()));
    PyErr_SetObject(type.ptr(), to_str(error.what()).ptr());
  }
}

/// ONNX's own spelling, which differs from NumPy's for the floating-point types.
std::string onnx_name(ElementType type) {
  if (type == ElementType::kFloat32 || type == ElementType::kFloat64) {
    return type == ElementType::kFloat32 ? "float" : "double";
  }
  if (type == ElementType::kFloat4E2M1 || type == ElementType::kFloat8E8M0) {
    return type == ElementType::kFloat4E2M1 ? "float4e2m1" : "float8e8m0";
  }
  std::string name(name_of(type));
  std::erase(name, '_');
  return name;
}

std::string onnx_name(const Type& type) {
  const std::string content = type.contents.empty() ? "" : onnx_name(type.contents.front());
  switch (type.kind) {
    case Type::Kind::kTensor:
      return message("tensor({})", onnx_name(type.element));
    case Type::Kind::kSequence:
      return message("seq({})", content);
    case Type::Kind::kMap:
      return message("map({},{})", onnx_name(type.element), content);
    case Type::Kind::kOptional:
      return message("optional({})", content);
    case Type::Kind::kUnknown:
      break;
  }
  return "";
}

nb::object describe(const Dimension& dimension) {
  if (dimension.size) {
    return nb::int_(*dimension.size);
  }
  return dimension.name.empty() ? nb::none() : to_str(dimension.name);
}

/// The name, type and shape of each value.
nb::list describe(const std::vector<ValueInfo>& values) {
  nb::list result;
  for (const ValueInfo& value : values) {
    nb::list shape;
    for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>())) {
      shape.append(describe(dimension));
    }
    result.append(nb::make_tuple(to_str(value.name), onnx_name(value.type), shape));
  }
  return result;
}

/// The fields of Python's ModelMetadata.
nb::dict describe(const ModelMetadata& metadata) {
  nb::dict properties;
  for (const auto& [key, text] : metadata.properties) {
    properties[to_str(key)] = to_str(text);
  }
  nb::dict result;
  result["producer_name"] = to_str(metadata.producer_name);
  result["graph_name"] = to_str(metadata.graph_name);
  result["graph_description"] = to_str(metadata.graph_description);
  result["domain"] = to_str(metadata.domain);
  result["description"] = to_str(metadata.description);
  result["version"] = metadata.model_version;
  result["custom_metadata_map"] = properties;
  return result;
}

using ProfilePrefix = std::optional<std::string>;

/// A session that finds its inputs by name, and may be profiled.
class LoadedModel {
 public:
  LoadedModel(const std::filesystem::path& path, const SessionOptions& options,
              const ProfilePrefix& prefix, const formats::Supplies& supplies)
      : LoadedModel(nb::none(), options, prefix,
                    [&] { return formats::read_model(path, options.copy_files, supplies); }) {}

  /// Reads the weights in place, since bytes cannot change.
  LoadedModel(const nb::bytes& bytes, const SessionOptions& options, const ProfilePrefix& prefix,
              const formats::Supplies& supplies, const std::filesystem::path& data_folder)
      : LoadedModel(bytes, options, prefix,
                    [&, view = std::string_view(bytes.c_str(), bytes.size())] {
                      return formats::parse_model(formats::SharedBytes{view}, data_folder,
                                                  options.copy_files, supplies);
                    }) {}

  /// Each file's location and the fields of its stamp.
  nb::list data_files() const {
    nb::list files;
    for (const auto& [location, stamp] : data_files_) {
      files.append(nb::make_tuple(to_str(location), stamp.number, stamp.size, stamp.nanoseconds));
    }
    return files;
  }

  const Session& session() const { return session_; }
  diagnose::Profiler& profiler() { return profiler_; }

  /// `supplied` is empty, or else names the same outputs for Session::run_into.
  std::vector<Value> run(const std::vector<NamedValue>& inputs,
                         const std::vector<std::string>& names,
                         const std::vector<NamedValue>& supplied, const RunOptions& options) {
    return witness_.watch(inputs, names, [&] {
      return profiler_.run(options, [&](const RunOptions& own) {
        return supplied.empty() ? session_.run(inputs, names, own)
                                : session_.run_into(inputs, supplied, own);
      });
    });
  }

  /// Unknown if the model has no such input, which the engine then reports.
  const Type& declared_type(std::string_view name) const {
    static const Type kUnknown;
    const auto entry = types_.find(name);
    return entry == types_.end() ? kUnknown : *entry->second;
  }

 private:
  LoadedModel(nb::object bytes, const SessionOptions& options, const ProfilePrefix& prefix,
              FunctionRef<Model()> read)
      : bytes_(std::move(bytes)),
        profiler_(prefix),
        session_(without_gil([&] { return profiler_.load([&] { return load(read, options); }); })) {
    for (const std::vector<ValueInfo>* list : {&session_.inputs(), &session_.optional_inputs()}) {
      for (const ValueInfo& input : *list) {
        types_.emplace(input.name, &input.type);
      }
    }
  }

  Session load(FunctionRef<Model()> read, const SessionOptions& options) {
    return load_session(
        [&] {
          Model model = read();
          data_files_ = model.data_files;
          return witness_.meet(std::move(model));
        },
        options);
  }

  nb::object bytes_;
  std::vector<DataFile> data_files_;
  diagnose::Witness witness_;
  diagnose::Profiler profiler_;
  Session session_;
  std::unordered_map<std::string_view, const Type*> types_;
};

nb::dict as_dict(nb::handle feed) {
  if (PyDict_Check(feed.ptr())) {
    return nb::borrow<nb::dict>(feed);
  }
  if (!nb::hasattr(feed, "keys")) {
    fail(ErrorCode::kInvalidArgument, "the inputs must be a dict from names to values, not a {}",
         type_name_of(feed));
  }
  nb::dict entries;
  entries.update(feed);
  return entries;
}

std::vector<NamedValue> to_inputs(const LoadedModel& model, nb::handle feed, Lenders& lenders) {
  const nb::dict entries = as_dict(feed);
  std::vector<NamedValue> inputs;
  inputs.reserve(entries.size());
  lenders.reserve(entries.size());
  for (const auto [key, object] : entries) {
    NamedValue& input = inputs.emplace_back();
    input.name = to_text(key);
    try {
      input.value = to_value(object, model.declared_type(input.name), lenders);
    } catch (const Error& error) {
      fail(error.code(), "input {}: {}", quote(input.name), error.what());
    }
  }
  return inputs;
}

std::vector<std::string> to_names(nb::handle names) {
  std::vector<std::string> result;
  if (names.is_none()) {
    return result;
  }
  if (PyUnicode_Check(names.ptr())) {
    fail(ErrorCode::kInvalidArgument, "the output names must be a list, such as [{}], or None",
         quote(to_text(names)));
  }
  for (const nb::handle name : names) {
    result.push_back(to_text(name));
  }
  return result;
}

RunOptions options_of(const RunControl* control) {
  RunOptions options;
  if (control != nullptr) {
    options = control->start();
    options.cancel = &control->terminate;
  }
  return options;
}

nb::list run(LoadedModel& model, nb::handle output_names, nb::handle feed,
             const RunControl* control) {
  const WaitIfPythonEnds guard;  // NumPy lets go of the lock too, while it copies an input.
  Lenders lenders;
  const std::vector<NamedValue> inputs = to_inputs(model, feed, lenders);
  const std::vector<std::string> names = to_names(output_names);
  const RunOptions options = options_of(control);
  return to_list(without_gil([&] { return model.run(inputs, names, {}, options); }));
}

/// `places` has None or an OrtValue for each output. Returns, by name, the outputs that the run has
/// not written into their places.
nb::dict run_into(LoadedModel& model, const nb::dict& places, nb::handle feed,
                  const RunControl* control) {
  const WaitIfPythonEnds guard;
  Lenders lenders;
  const std::vector<NamedValue> inputs = to_inputs(model, feed, lenders);
  std::vector<std::string> names;
  std::vector<NamedValue> supplied;
  for (const auto [name, place] : places) {
    names.push_back(to_text(name));
    supplied.push_back(
        {names.back(), place.is_none()
                           ? Value()
                           : to_destination(nb::cast<const Holder&>(place).content, lenders)});
  }
  const RunOptions options = options_of(control);
  std::vector<Value> results =
      without_gil([&] { return model.run(inputs, names, supplied, options); });
  nb::dict rest;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (supplied[index].value.is_none()) {
      rest[to_str(names[index])] = to_object(std::move(results[index]));
    }
  }
  return rest;
}

void save_model(const nb::bytes& bytes, const std::filesystem::path& path,
                const formats::Supplies& supplies) {
  formats::save_model({bytes.c_str(), bytes.size()}, path, supplies);
}

void add_initializer(formats::Supplies& supplies, const std::string& name, nb::handle array,
                     bool is_required) {
  Lenders lenders;
  supplies.add_initializer(name, to_tensor(array, ElementType::kUndefined, lenders).clone(),
                           is_required);
}

void add_file(formats::Supplies& supplies, const Path& location, const nb::bytes& contents) {
  supplies.add_file(location, formats::copy_as_file({contents.c_str(), contents.size()}));
}

/// As the C++ types number them, which is as ONNX does.
nb::object dtype_of_code(std::int64_t code) {
  if (code <= 0 || code >= kElementTypeCount) {
    fail(ErrorCode::kInvalidArgument, "{} is not one of ONNX's element types", code);
  }
  return dtype_of(static_cast<ElementType>(code));
}

std::string fingerprint_of(const nb::list& objects) {
  Lenders lenders;
  std::vector<Value> values;
  for (const nb::handle object : objects) {
    values.push_back(to_value(object, Type(), lenders));
  }
  return without_gil([&] { return fingerprint(values); });
}

nb::dict to_dict(std::vector<NamedValue> values) {
  nb::dict result;
  for (NamedValue& entry : values) {
    result[to_str(entry.name)] = to_object(std::move(entry.value));
  }
  return result;
}

nb::tuple read_test_data(const std::filesystem::path& folder) {
  formats::TestData data = without_gil([&] { return formats::read_test_data(folder); });
  nb::list notes;
  for (const std::string& note : data.notes) {
    notes.append(to_str(note));
  }
  return nb::make_tuple(to_dict(std::move(data.inputs)), to_dict(std::move(data.outputs)), notes);
}

void define_options(nb::module_& module) {
  nb::class_<SessionOptions>(module, "EngineOptions")
      .def(nb::init<>())
      .def_rw("backend", &SessionOptions::backend)
      .def_rw("target", &SessionOptions::target)
      .def_rw("threads", &SessionOptions::threads)
      .def_rw("seed", &SessionOptions::seed)
      .def_rw("copy_files", &SessionOptions::copy_files)
      .def_rw("device_id", &SessionOptions::device_id)
      .def_rw("gpu_mem_limit", &SessionOptions::gpu_mem_limit)
      .def_rw("keeps_memory", &SessionOptions::keeps_memory)
      .def_rw("quantizes_activations", &SessionOptions::quantizes_activations)
      .def("load_custom_operators",
           [](SessionOptions& options, const std::vector<std::string>& libraries) {
             options.environment = ort::load_custom_operators(libraries);
           });
  nb::class_<formats::Supplies>(module, "Supplies")
      .def(nb::init<>())
      .def("add_initializer", &add_initializer)
      .def("add_file", &add_file);
  module.def("with_entries", &with_entries);
  module.def("check_session_entry", &check_session_entry);
  nb::class_<RunControl>(module, "RunControl")
      .def(nb::init<>())
      .def("_apply", &RunControl::apply)
      .def_prop_rw(
          "terminate", [](const RunControl& control) { return control.terminate.load(); },
          [](RunControl& control, bool terminate) { control.terminate = terminate; })
      .def_rw("timeout", &RunControl::timeout, nb::for_setter(nb::arg().none()))
      .def_rw("run_index", &RunControl::run_index, nb::for_setter(nb::arg().none()));
}

void define_session(nb::module_& module) {
  using Self = const LoadedModel&;
  nb::class_<LoadedModel>(module, "Session")
      .def(nb::init<nb::bytes, SessionOptions, ProfilePrefix, formats::Supplies, Path>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def(nb::init<Path, SessionOptions, ProfilePrefix, formats::Supplies>(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("inputs", [](Self self) { return describe(self.session().inputs()); })
      .def("optional_inputs", [](Self self) { return describe(self.session().optional_inputs()); })
      .def("outputs", [](Self self) { return describe(self.session().outputs()); })
      .def("metadata", [](Self self) { return describe(self.session().metadata()); })
      .def("options", [](Self self) { return self.session().options(); })
      .def("data_files", &LoadedModel::data_files)
      .def("end_profiling", [](LoadedModel& self) { return to_str(self.profiler().finish()); })
      .def("profiling_start", [](LoadedModel& self) { return self.profiler().start_nanoseconds(); })
      .def("run", &run, nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("run_into", &run_into, nb::arg(), nb::arg(), nb::arg().none());
}

void define_values(nb::module_& module) {
  nb::class_<Holder>(module, "Holder")
      .def(nb::init<nb::object>(), nb::arg().none())
      .def_ro("_content", &Holder::content);
  module.def("dtype_of", &dtype_of_code);
  module.def("element_type_of", [](nb::handle array) {
    const ElementType type = element_type_of(nb::module_::import_("numpy").attr("asarray")(array));
    return nb::make_tuple(static_cast<int>(type), onnx_name(type));
  });
  module.def("view_dlpack", &view_dlpack);
  module.def("fingerprint", &fingerprint_of);
}

void define_module(nb::module_& module) {
  // A session that a daemon thread still holds at exit is no leak worth a page of warnings.
  nb::set_leak_warnings(false);
  import_numpy();
  find_main_thread();
  nb::register_exception_translator(&translate_error);
  define_options(module);
  define_session(module);
  define_values(module);
  define_diagnosis(module);
  define_generation(module);
  module.attr("version") = to_str(version());
  module.attr("numerics_version") = numerics_version();
  module.def("backends", &backends, "The back ends that can be chosen.");
  module.def("expect_gpu", &cuda::expect_gpu, "device_id"_a);
  module.def("targets", &targets, "The CPU targets that this machine can run, fastest first.");
  module.def(
      "operators", [] { return ops::standard_operators().names(); },
      "The operators in this build; outside the default domain, as domain.Name.");
  module.def("limits", &limits);
  module.def("set_limit", &set_limit);
  module.def("save_model", &save_model);
  module.def("read_test_data", &read_test_data);
}

}  // namespace
}  // namespace samebit::python

NB_MODULE(_native, module) {
  samebit::python::define_module(module);
}
