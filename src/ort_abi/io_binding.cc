// Inputs and outputs that are named once and used by many runs. A binding shares the elements of
// the values that it is given, and reads them at each run.
#include <algorithm>

#include "base/suggestion.h"
#include "ort_abi/allocator.h"
#include "ort_abi/session.h"

namespace samebit::ort {

struct BoundValue {
  std::string name;
  /// A run writes into it. If the caller did not give it, a result of another shape replaces it.
  mutable OrtValue value;
  bool is_given = true;
};

}  // namespace samebit::ort

struct OrtIoBinding {
  /// Of the session, which the binding may outlive.
  std::vector<std::string> input_names;
  std::vector<samebit::ort::BoundValue> inputs;
  std::vector<samebit::ort::BoundValue> outputs;
};

namespace samebit::ort {
namespace {

void bind(std::vector<BoundValue>& list, BoundValue bound) {
  const auto earlier = std::ranges::find(list, bound.name, &BoundValue::name);
  (earlier == list.end() ? list.emplace_back() : *earlier) = std::move(bound);
}

std::unique_ptr<OrtIoBinding> create_binding(const OrtSession& session) {
  auto binding = std::make_unique<OrtIoBinding>(names_of(session.model->session().inputs()));
  std::ranges::copy(names_of(session.model->session().optional_inputs()),
                    std::back_inserter(binding->input_names));
  return binding;
}

void bind_input(OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
  if (std::ranges::count(binding.input_names, name) == 0) {
    fail(ErrorCode::kInvalidArgument, "the model has no input {}{}", quote(name),
         suggest_name(name, binding.input_names));
  }
  bind(binding.inputs, {std::string(name), value});
}

void bind_to_device(OrtIoBinding& binding, std::string_view name, const OrtMemoryInfo& memory) {
  expect_host_memory(memory);
  bind(binding.outputs, {.name = std::string(name), .is_given = false});
}

void run_with_binding(const OrtSession& session, const OrtRunOptions* options,
                      const OrtIoBinding& binding) {
  std::vector<NamedValue> inputs;
  for (const BoundValue& input : binding.inputs) {
    inputs.push_back({input.name, unwrap(input.value)});
  }
  std::vector<std::string> names;
  std::vector<OrtValue*> places;
  for (const BoundValue& output : binding.outputs) {
    names.push_back(output.name);
    places.push_back(output.is_given ? &output.value : nullptr);
  }
  std::vector<OrtValue> results = session.model->run(inputs, names, places, options);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (binding.outputs[index].is_given) {
      expect_room(binding.outputs[index].value, results[index], names[index]);
    }
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    const BoundValue& output = binding.outputs[index];
    if (!output.is_given && output.value.shape != results[index].shape) {
      output.value = {};
    }
    write_into(output.value, std::move(results[index]));
  }
}

/// The names come one after another, with no terminators between them.
void list_output_names(const OrtIoBinding& binding, OrtAllocator& allocator, char*& text,
                       std::size_t*& lengths, std::size_t& count) {
  Block<std::size_t> sizes = allocate<std::size_t>(allocator, binding.outputs.size());
  std::string joined;
  for (std::size_t index = 0; index < binding.outputs.size(); ++index) {
    sizes.get()[index] = binding.outputs[index].name.size();
    joined += binding.outputs[index].name;
  }
  text = binding.outputs.empty() ? nullptr : copy_text(joined, allocator);
  lengths = sizes.release();
  count = binding.outputs.size();
}

void list_output_values(const OrtIoBinding& binding, OrtAllocator& allocator, OrtValue**& values,
                        std::size_t& count) {
  std::vector<std::unique_ptr<OrtValue>> copies;
  for (const BoundValue& output : binding.outputs) {
    copies.push_back(std::make_unique<OrtValue>(output.value));
  }
  values = allocate<OrtValue*>(allocator, copies.size()).release();
  std::ranges::transform(copies, values, [](auto& copy) { return copy.release(); });
  count = copies.size();
}

}  // namespace

void install_io_binding(OrtApi& api) {
  define<&OrtApi::CreateIoBinding>(api, create_binding);
  define<&OrtApi::ReleaseIoBinding>(api, destroy<OrtIoBinding>);
  define<&OrtApi::BindInput>(api, bind_input);
  define<&OrtApi::BindOutput>(
      api, [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
        bind(binding.outputs, {std::string(name), value});
      });
  define<&OrtApi::BindOutputToDevice>(api, bind_to_device);
  define<&OrtApi::ClearBoundInputs>(api, [](OrtIoBinding& binding) { binding.inputs.clear(); });
  define<&OrtApi::ClearBoundOutputs>(api, [](OrtIoBinding& binding) { binding.outputs.clear(); });
  define<&OrtApi::RunWithBinding>(api, run_with_binding);
  define<&OrtApi::GetBoundOutputNames>(api, list_output_names);
  define<&OrtApi::GetBoundOutputValues>(api, list_output_values);
  accept<OrtIoBinding, &OrtApi::SynchronizeBoundInputs, &OrtApi::SynchronizeBoundOutputs>(api);
}

}  // namespace samebit::ort
