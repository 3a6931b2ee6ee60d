// The symbols that the library exports. All else is reached through the table.
#include <cstdint>

#include "ort_abi/table.h"
#include "samebit/export.h"

namespace {

OrtStatus* append_provider(OrtSessionOptions* options, const char* name) {
  return samebit::ort::table().SessionOptionsAppendExecutionProvider(options, name, nullptr,
                                                                     nullptr, 0);
}

OrtStatus* append_gpu(OrtSessionOptions* options, int device) {
  OrtCUDAProviderOptions settings;
  settings.device_id = device;
  return samebit::ort::table().SessionOptionsAppendExecutionProvider_CUDA(options, &settings);
}

}  // namespace

#ifdef __ELF__
// Each function is defined twice: under its plain name, which dlsym finds, and for the versioned
// names. The linker would drop a plain name that shared its address with those.
#define SAMEBIT_EXPORT(Result, name, parameters, result)               \
  extern "C" SAMEBIT_API Result name parameters noexcept {             \
    return result;                                                     \
  }                                                                    \
  extern "C" SAMEBIT_API Result versioned_##name parameters noexcept { \
    return result;                                                     \
  }
#elif defined(_WIN32)
#define SAMEBIT_EXPORT(Result, name, parameters, result)             \
  extern "C" __declspec(dllexport) Result name parameters noexcept { \
    return result;                                                   \
  }
#else
#define SAMEBIT_EXPORT(Result, name, parameters, result)   \
  extern "C" SAMEBIT_API Result name parameters noexcept { \
    return result;                                         \
  }
#endif

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
SAMEBIT_EXPORT(const OrtApiBase*, OrtGetApiBase, (), samebit::ort::api_base())
SAMEBIT_EXPORT(OrtStatus*, OrtSessionOptionsAppendExecutionProvider_CPU,
               (OrtSessionOptions * options, int /*use_arena*/), append_provider(options, "CPU"))
SAMEBIT_EXPORT(OrtStatus*, OrtSessionOptionsAppendExecutionProvider_CUDA,
               (OrtSessionOptions * options, int device), append_gpu(options, device))
// Android's Java binding links to this one.
SAMEBIT_EXPORT(OrtStatus*, OrtSessionOptionsAppendExecutionProvider_Nnapi,
               (OrtSessionOptions * options, std::uint32_t /*flags*/),
               append_provider(options, "NNAPI"))
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

#ifdef __ELF__
// A prebuilt client asks for the symbol version of the very release that it was linked with.
#define SAMEBIT_ALIAS(symbol, version) asm(".symver versioned_" symbol ", " symbol "@" version);
#define SAMEBIT_SYMBOL_VERSION(version)                                   \
  SAMEBIT_ALIAS("OrtGetApiBase", version)                                 \
  SAMEBIT_ALIAS("OrtSessionOptionsAppendExecutionProvider_CPU", version)  \
  SAMEBIT_ALIAS("OrtSessionOptionsAppendExecutionProvider_CUDA", version) \
  SAMEBIT_ALIAS("OrtSessionOptionsAppendExecutionProvider_Nnapi", version)
#include "ort_versions.inc"
#endif
