#include "cli/samples.h"

#include "formats/data/test_case.h"
#include "formats/model/onnx.h"
#include "runtime/engine.h"

namespace samebit::cli {

std::vector<Option> Samples::options() {
  constexpr std::uint64_t kMostSamples = 10'000;
  std::vector<Option> options = invocation_.options();
  std::erase_if(options, [](const Option& option) {
    return option.name == "--tensor" || option.name == "--output";
  });
  options.push_back({"--samples", "N", "Random inputs for this many runs; default 1",
                     count_into(count_, 1, kMostSamples)});
  return options;
}

Model Samples::load() const {
  return formats::read_model(invocation_.model(), invocation_.session().copy_files);
}

std::vector<std::vector<NamedValue>> Samples::gather(const Model& model,
                                                     std::vector<std::string>& notes) const {
  // Only the declared inputs are needed, and the reference back end loads without packing weights.
  const Session session(
      std::make_shared<const Engine>(model, SessionOptions{.backend = "reference", .threads = 1}));
  std::vector<std::optional<std::filesystem::path>> sources = {invocation_.data()};
  if (std::error_code ignored; sources[0] && is_directory(*sources[0], ignored)) {
    const std::vector<formats::TestCase> cases = formats::find_test_cases(*sources[0]);
    if (cases.size() == 1 && !cases[0].data_sets.empty()) {
      sources.assign(cases[0].data_sets.begin(), cases[0].data_sets.end());
    }
  }
  std::vector<std::vector<NamedValue>> samples;
  for (const auto& source : sources) {
    for (std::uint64_t index = 0; index < count_; ++index) {
      samples.push_back(invocation_.varied(source, index).gather_inputs(session, notes));
    }
  }
  return samples;
}

}  // namespace samebit::cli
