#include "ort_abi/options.h"

namespace samebit::ort {
namespace {

void add_session_entry(OrtSessionOptions& options, std::string_view key, std::string_view value) {
  check_session_entry(key, value);
  options.entries[std::string(key)] = value;
}

void add_run_entry(OrtRunOptions& options, std::string_view key, std::string_view value) {
  options.settings.apply(key, value);
  options.entries[std::string(key)] = value;
}

void get_session_entry(const OrtSessionOptions& options, std::string_view key, char* buffer,
                       std::size_t& size) {
  const char* found = find_entry(options.entries, key);
  if (found == nullptr) {
    fail(ErrorCode::kInvalidArgument, "no entry {} has been added", quote(key));
  }
  fill_buffer(found, buffer, size);
}

void check_optimization_level(const OrtSessionOptions& /*options*/, int level) {
  if ((level < ORT_DISABLE_ALL || level > ORT_ENABLE_LAYOUT) && level != ORT_ENABLE_ALL) {
    fail(ErrorCode::kInvalidArgument, "{} is not an optimisation level", level);
  }
}

void install_session_options(OrtApi& api) {
  using Options = OrtSessionOptions;
  define<&OrtApi::CreateSessionOptions>(api, [] { return std::make_unique<Options>(); });
  define<&OrtApi::CloneSessionOptions>(
      api, [](const Options& options) { return std::make_unique<Options>(options); });
  define<&OrtApi::ReleaseSessionOptions>(api, destroy<Options>);
  define<&OrtApi::SetIntraOpNumThreads>(
      api, [](Options& options, int threads) { options.engine.threads = threads; });
  define<&OrtApi::DisablePerSessionThreads>(
      api, [](Options& options) { options.uses_environment_threads = true; });
  define<&OrtApi::EnableProfiling>(
      api, [](Options& options, std::string_view prefix) { options.profile_prefix = prefix; });
  define<&OrtApi::DisableProfiling>(api, [](Options& options) { options.profile_prefix.reset(); });
  define<&OrtApi::SetOptimizedModelFilePath>(
      api, [](Options& options, std::string_view path) { options.saved_model_path = path; });
  define<&OrtApi::AddFreeDimensionOverrideByName>(
      api, [](Options& options, std::string_view name, std::int64_t size) {
        options.sizes[std::string(name)] = size;
      });
  define<&OrtApi::EnableCpuMemArena>(api,
                                     [](Options& options) { options.engine.keeps_memory = true; });
  define<&OrtApi::DisableCpuMemArena>(
      api, [](Options& options) { options.engine.keeps_memory = false; });
  define<&OrtApi::AddSessionConfigEntry>(api, add_session_entry);
  define<&OrtApi::GetSessionConfigEntry>(api, get_session_entry);
  define<&OrtApi::HasSessionConfigEntry>(api, [](const Options& options, std::string_view key) {
    return options.entries.contains(key);
  });
  define<&OrtApi::GetSessionOptionsConfigEntries>(api, [](const Options& options) {
    return std::make_unique<OrtKeyValuePairs>(options.entries);
  });
  define<&OrtApi::SetSessionGraphOptimizationLevel>(api, check_optimization_level);
  accept<Options, &OrtApi::SetSessionExecutionMode, &OrtApi::SetInterOpNumThreads,
         &OrtApi::EnableMemPattern, &OrtApi::DisableMemPattern, &OrtApi::SetSessionLogId,
         &OrtApi::SetSessionLogVerbosityLevel, &OrtApi::SetSessionLogSeverityLevel,
         &OrtApi::SetUserLoggingFunction, &OrtApi::SetDeterministicCompute,
         &OrtApi::AddFreeDimensionOverride>(api);
}

void install_run_options(OrtApi& api) {
  using Options = OrtRunOptions;
  define<&OrtApi::CreateRunOptions>(api, [] { return std::make_unique<Options>(); });
  define<&OrtApi::ReleaseRunOptions>(api, destroy<Options>);
  define<&OrtApi::RunOptionsSetTerminate>(api, [](Options& options) { *options.terminate = true; });
  define<&OrtApi::RunOptionsUnsetTerminate>(api,
                                            [](Options& options) { *options.terminate = false; });
  define<&OrtApi::RunOptionsSetRunLogSeverityLevel>(
      api, [](Options& options, int level) { options.log_severity = level; });
  define<&OrtApi::RunOptionsGetRunLogSeverityLevel>(
      api, [](const Options& options) { return options.log_severity; });
  define<&OrtApi::RunOptionsSetRunLogVerbosityLevel>(
      api, [](Options& options, int level) { options.log_verbosity = level; });
  define<&OrtApi::RunOptionsGetRunLogVerbosityLevel>(
      api, [](const Options& options) { return options.log_verbosity; });
  define<&OrtApi::RunOptionsSetRunTag>(
      api, [](Options& options, const char* tag) { options.tag = tag == nullptr ? "" : tag; });
  define<&OrtApi::RunOptionsGetRunTag>(api,
                                       [](const Options& options) { return options.tag.c_str(); });
  define<&OrtApi::AddRunConfigEntry>(api, add_run_entry);
  define<&OrtApi::GetRunConfigEntry>(api, [](const Options& options, std::string_view key) {
    return find_entry(options.entries, key);
  });
}

}  // namespace

void install_options(OrtApi& api) {
  install_session_options(api);
  install_run_options(api);
}

}  // namespace samebit::ort
