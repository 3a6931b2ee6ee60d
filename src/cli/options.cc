#include "cli/options.h"

#include <algorithm>
#include <limits>

#include "base/format.h"
#include "base/parse.h"
#include "cli/inputs.h"
#include "formats/data/value_file.h"
#include "inspect/random_input.h"
#include "ort_abi/custom_operators.h"
#include "runtime/backends.h"
#include "runtime/environment.h"

namespace samebit::cli {
namespace {

bool is_given(const std::vector<NamedValue>& inputs, const std::string& name) {
  return std::ranges::count(inputs, name, &NamedValue::name) != 0;
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_number<std::uint64_t>(text);
  if (!count || *count < least || *count > most) {
    fail(ErrorCode::kInvalidArgument, "{} is not a whole number from {} to {}", quote(text), least,
         most);
  }
  return *count;
}

Option model_option(std::filesystem::path& model) {
  return {"MODEL", "", "An .onnx or .ort file", [&](const std::string& path) { model = path; }};
}

Option custom_operators_option() {
  const auto load = [](const std::string& path) {
    // All of the command's sessions get them, and `diff` makes many.
    static std::vector<std::string> libraries;
    static std::shared_ptr<const Environment> environment;
    libraries.push_back(std::filesystem::absolute(path).string());
    environment = nullptr;
    environment = ort::load_custom_operators(libraries);
    Environment::share(environment);
  };
  return {"--custom-ops", "LIBRARY", "Load a library of custom operators, and so run its code",
          load, true};
}

void add_session_options(SessionOptions& session, std::vector<Option>& options) {
  options.push_back(custom_operators_option());
  options.push_back({"--threads", "N", "Threads to use; 0, the default, is one for each CPU",
                     count_into(session.threads, 0, kMostThreads)});
  options.push_back({"--backend", "NAME",
                     "One of cpu, reference and cuda; default " + session.backend,
                     [&](const std::string& name) { session.backend = name; }});
  options.push_back({"--device-id", "N", "Which GPU the cuda back end uses; default 0",
                     count_into(session.device_id)});
  options.push_back({"--gpu-mem-limit", "BYTES",
                     "The most that it takes there; by default no limit",
                     count_into(session.gpu_mem_limit)});
  options.push_back({"--seed", "N", "The seed of random inputs and operators; default 0",
                     count_into(session.seed)});
  options.push_back({"--map-files", "", "Map the model's files, which must then not change",
                     [&](const std::string&) { session.copy_files = false; }});
  options.push_back({"--copy-files", "", "Read them into memory, which is the default",
                     [&](const std::string&) { session.copy_files = true; }});
}

std::vector<Option> Invocation::options() {
  std::vector<Option> options = {
      model_option(model_),
      {"--input", "NAME=FILE|LITERAL",
       "An input: an .npy, .npz, .pb, JSON or CSV file, or JSON itself",
       [this](const std::string& assignment) { assignments_.push_back(assignment); }, true},
      {"--data", "FILE|FOLDER", "Inputs by name: an .npz or .json file, or a test case or data set",
       [this](const std::string& path) { data_ = path; }},
      {"--random", "", "Make up the inputs that are not given, the same on every machine",
       [this](const std::string&) { random_ = true; }},
      {"--dim", "NAME=N", "The size of a named dimension of random inputs; default 1",
       [this](const std::string& assignment) { add_size(assignment); }, true},
      {"--tensor", "NAME", "Compute this tensor, which may be any, instead of the outputs",
       [this](const std::string& name) { tensors_.push_back(name); }, true},
      {"--output", "FILE.npz", "Save the results",
       [this](const std::string& path) {
         if (!path.ends_with(".npz")) {
           fail(ErrorCode::kInvalidArgument, "{} must end in .npz", quote(path));
         }
         output_ = path;
       }},
  };
  add_session_options(session_, options);
  return options;
}

void Invocation::add_size(const std::string& assignment) {
  const std::size_t mark = assignment.rfind('=');
  if (mark == std::string::npos || mark == 0) {
    fail(ErrorCode::kInvalidArgument, "{} is not of the form NAME=N", quote(assignment));
  }
  const std::string name = assignment.substr(0, mark);
  const std::uint64_t size =
      parse_count(assignment.substr(mark + 1), 0, std::numeric_limits<std::int32_t>::max());
  if (!sizes_.emplace(name, size).second) {
    fail(ErrorCode::kInvalidArgument, "{} is given twice", quote(name));
  }
}

void Invocation::check_sizes(const Session& session) const {
  if (!sizes_.empty() && !random_) {
    fail(ErrorCode::kInvalidArgument, "--dim sizes random inputs, so it needs --random");
  }
  std::vector<std::string> known;
  for (const ValueInfo& input : session.inputs()) {
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (!dimension.name.empty() && std::ranges::count(known, quote(dimension.name)) == 0) {
        known.push_back(quote(dimension.name));
      }
    }
  }
  for (const auto& [name, size] : sizes_) {
    if (std::ranges::count(known, quote(name)) == 0) {
      fail(ErrorCode::kInvalidArgument, "--dim: no input has a dimension {}; they have {}",
           quote(name), known.empty() ? "no named ones" : join(known));
    }
  }
}

std::vector<NamedValue> Invocation::gather_inputs(const Session& session,
                                                  std::vector<std::string>& notes) const {
  check_sizes(session);
  std::vector<NamedValue> inputs;
  for (const std::string& assignment : assignments_) {
    NamedValue input = read_assignment(assignment, session, notes);
    if (is_given(inputs, input.name)) {
      fail(ErrorCode::kInvalidArgument, "input {} is given twice", quote(input.name));
    }
    inputs.push_back(std::move(input));
  }
  if (data_) {
    for (NamedValue& input : read_data(*data_, session, notes)) {
      if (!is_given(inputs, input.name)) {
        inputs.push_back(std::move(input));
      }
    }
  }
  std::map<std::string, std::int64_t> sizes = sizes_;
  sizes.merge(named_sizes(inputs, session));
  for (const ValueInfo& input : session.inputs()) {
    if (is_given(inputs, input.name)) {
      continue;
    }
    if (random_) {
      inputs.push_back({input.name, diagnose::random_input(input, sizes, session_.seed)});
    } else if (session.needs_input(input.name) && tensors_.empty()) {
      fail(ErrorCode::kInvalidArgument,
           "input {} ({}) is missing; give it with --input or --data, or use --random",
           quote(input.name), input);
    }
  }
  return inputs;
}

std::vector<NamedValue> Invocation::deliver(const Session& session,
                                            const std::vector<Value>& results) const {
  std::vector<NamedValue> named;
  std::vector<NamedValue> distinct;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::string& name =
        tensors_.empty() ? session.declared_outputs()[index].name : tensors_[index];
    named.push_back({name, results[index]});
    if (!is_given(distinct, name)) {
      distinct.push_back(named.back());
    }
  }
  if (output_) {
    formats::write_npz(*output_, distinct);
  }
  return named;
}

}  // namespace samebit::cli
