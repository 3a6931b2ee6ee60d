#include "ort_abi/environment.h"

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
         &OrtApi::CreateAndRegisterAllocator, &OrtApi::CreateAndRegisterAllocatorV2,
         &OrtApi::RegisterAllocator, &OrtApi::UnregisterAllocator>(api);

  define<&OrtApi::CreateThreadingOptions>(api,
                                          [] { return std::make_unique<OrtThreadingOptions>(); });
  define<&OrtApi::ReleaseThreadingOptions>(api, destroy<OrtThreadingOptions>);
  define<&OrtApi::SetGlobalIntraOpNumThreads>(
      api, [](OrtThreadingOptions& options, int threads) { options.threads = threads; });
  accept<OrtThreadingOptions, &OrtApi::SetGlobalInterOpNumThreads, &OrtApi::SetGlobalSpinControl,
         &OrtApi::SetGlobalDenormalAsZero, &OrtApi::SetGlobalIntraOpThreadAffinity>(api);
}

}  // namespace samebit::ort
