#include "samebit/session.h"

#include <new>
#include <utility>

#include "base/job.h"
#include "cpu/target.h"
#include "cuda/fusions.h"
#include "formats/model/onnx.h"
#include "numerics/order.h"
#include "runtime/engine.h"

namespace samebit {
namespace {

template <class Work>
auto naming_lack_of_memory(std::string_view purpose, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, "there is not enough memory to {} the model", purpose);
  }
}

}  // namespace

Session load_session(FunctionRef<Model()> read, const SessionOptions& options) {
  return naming_lack_of_memory("load", [&] {
    Job job(Limit::kLoadMilliseconds);
    return Session(std::make_shared<const Engine>(read(), options));
  });
}

Session Session::from_file(const std::filesystem::path& path, const SessionOptions& options) {
  return load_session([&] { return formats::read_model(path, options.copy_files); }, options);
}

Session Session::from_bytes(std::span<const std::byte> bytes, const SessionOptions& options,
                            const std::filesystem::path& data_folder) {
  return load_session([&] { return formats::parse_model(bytes, data_folder, options.copy_files); },
                      options);
}

Session::Session(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

const std::vector<ValueInfo>& Session::inputs() const {
  return engine_->inputs();
}

bool Session::needs_input(const std::string& name) const {
  return engine_->needs_input(name);
}

const std::vector<ValueInfo>& Session::optional_inputs() const {
  return engine_->optional_inputs();
}

const std::vector<ValueInfo>& Session::outputs() const {
  return engine_->inferred_outputs();
}

const std::vector<ValueInfo>& Session::declared_outputs() const {
  return engine_->outputs();
}

const ModelMetadata& Session::metadata() const {
  return engine_->metadata();
}

const SessionOptions& Session::options() const {
  return engine_->options();
}

std::vector<Value> Session::run(const std::vector<NamedValue>& inputs,
                                const std::vector<std::string>& output_names,
                                const RunOptions& options) const {
  return naming_lack_of_memory("run", [&] { return engine_->run(inputs, output_names, options); });
}

std::vector<Value> Session::run_into(const std::vector<NamedValue>& inputs,
                                     const std::vector<NamedValue>& outputs,
                                     const RunOptions& options) const {
  return naming_lack_of_memory("run", [&] { return engine_->run_into(inputs, outputs, options); });
}

std::string_view version() {
  return SAMEBIT_VERSION;
}

int numerics_version() {
  return numerics::kVersion;
}

std::vector<std::string> backends() {
  std::vector<std::string> names = {"cpu", "reference"};
  if (cuda::has_driver()) {
    names.emplace_back("cuda");
  }
  return names;
}

std::vector<std::string> targets() {
  return cpu::target_names();
}

std::string default_target() {
  return cpu::choose_target("").name;
}

}  // namespace samebit
