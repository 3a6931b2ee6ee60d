#include "ort_abi/environment.h"

#include <algorithm>

namespace samebit::ort {
namespace {

// samebit logs nothing, so the levels, names and loggers that these are given go unused.

std::unique_ptr<OrtEnv> create() {
  return std::make_unique<OrtEnv>();
}

std::unique_ptr<OrtEnv> create_with_threads(OrtLoggingLevel /*level*/, const char* /*name*/,
                                            const OrtThreadingOptions* threading) {
  return threading == nullptr ? create() : std::make_unique<OrtEnv>(*threading);
}

std::unique_ptr<OrtEnv> create_with_logger_and_threads(OrtLoggingFunction /*logger*/,
                                                       void* /*context*/, OrtLoggingLevel level,
                                                       const char* name,
                                                       const OrtThreadingOptions* threading) {
  return create_with_threads(level, name, threading);
}

std::unique_ptr<OrtEnv> create_with_options(const OrtEnvCreationOptions& options) {
  return create_with_threads(ORT_LOGGING_LEVEL_FATAL, options.log_id, options.threading_options);
}

std::unique_ptr<OrtArenaCfg> describe_arena(std::size_t most_bytes) {
  return std::make_unique<OrtArenaCfg>(most_bytes != 0 && most_bytes != SIZE_MAX);
}

std::unique_ptr<OrtArenaCfg> describe_arena_by_keys(const char* const* keys,
                                                    const std::size_t* values, std::size_t count) {
  const std::vector<std::string> names = texts_of(keys, count, "arena_config_keys");
  const auto place = static_cast<std::size_t>(std::ranges::find(names, "max_mem") - names.begin());
  return describe_arena(place == count ? 0 : array_of(values, count, "arena_config_values")[place]);
}

void register_arena(OrtEnv& environment, const OrtMemoryInfo* /*memory*/,
                    const OrtArenaCfg* arena) {
  environment.has_bounded_arena = arena != nullptr && arena->is_bounded;
}

}  // namespace

void install_environment(OrtApi& api) {
  define<&OrtApi::CreateEnv>(api, create);
  define<&OrtApi::CreateEnvWithCustomLogger>(api, create);
  define<&OrtApi::CreateEnvWithGlobalThreadPools>(api, create_with_threads);
  define<&OrtApi::CreateEnvWithCustomLoggerAndGlobalThreadPools>(api,
                                                                 create_with_logger_and_threads);
  define<&OrtApi::CreateEnvWithOptions>(api, create_with_options);
  define<&OrtApi::ReleaseEnv>(api, destroy<OrtEnv>);
  accept<OrtEnv, &OrtApi::EnableTelemetryEvents, &OrtApi::DisableTelemetryEvents,
         &OrtApi::SetLanguageProjection, &OrtApi::UpdateEnvWithCustomLogLevel,
         &OrtApi::RegisterAllocator>(api);

  define<&OrtApi::CreateArenaCfg>(api, describe_arena);
  define<&OrtApi::CreateArenaCfgV2>(api, describe_arena_by_keys);
  define<&OrtApi::ReleaseArenaCfg>(api, destroy<OrtArenaCfg>);
  define<&OrtApi::CreateAndRegisterAllocator>(api, register_arena);
  define<&OrtApi::CreateAndRegisterAllocatorV2>(
      api, [](OrtEnv& environment, const char* /*provider*/, const OrtMemoryInfo* memory,
              const OrtArenaCfg* arena) { register_arena(environment, memory, arena); });
  define<&OrtApi::UnregisterAllocator>(
      api, [](OrtEnv& environment) { environment.has_bounded_arena = false; });

  define<&OrtApi::CreateThreadingOptions>(api,
                                          [] { return std::make_unique<OrtThreadingOptions>(); });
  define<&OrtApi::ReleaseThreadingOptions>(api, destroy<OrtThreadingOptions>);
  define<&OrtApi::SetGlobalIntraOpNumThreads>(
      api, [](OrtThreadingOptions& options, int threads) { options.threads = threads; });
  accept<OrtThreadingOptions, &OrtApi::SetGlobalInterOpNumThreads, &OrtApi::SetGlobalSpinControl,
         &OrtApi::SetGlobalDenormalAsZero, &OrtApi::SetGlobalIntraOpThreadAffinity>(api);
}

}  // namespace samebit::ort
