// Execution providers and devices, as callers see them.
#include <algorithm>
#include <array>

#include "cuda/fusions.h"
#include "ort_abi/allocator.h"
#include "ort_abi/cuda_provider.h"

struct OrtHardwareDevice {};
struct OrtEpDevice {};

namespace samebit::ort {
namespace {

constexpr const char* kCpuProvider = "CPUExecutionProvider";
constexpr const char* kCudaProvider = "CUDAExecutionProvider";
constexpr const char* kVendor = "samebit";

constexpr OrtHardwareDevice kHardware;
constexpr OrtEpDevice kDevice;
constexpr const OrtEpDevice* kDevices = &kDevice;

/// Programs append XNNPACK and NNAPI without checking for them, and expect the CPU as a fallback.
constexpr auto kAcceptedProviders = std::to_array<std::string_view>(
    {"CPU", kCpuProvider, "XNNPACK", "XnnpackExecutionProvider", "NNAPI"});

void append_provider(OrtSessionOptions& options, std::string_view name, const char* const* keys,
                     const char* const* values, std::size_t count) {
  if (name == "CUDA" || name == kCudaProvider) {
    OrtCUDAProviderOptionsV2 settings;
    update_cuda_options(settings, keys, values, count);
    append_cuda(options, settings);
  } else if (std::ranges::count(kAcceptedProviders, name) == 0) {
    fail(ErrorCode::kUnsupported, "samebit has no provider {}; without it, models run on the CPU",
         quote(name));
  }
}

void append_devices(const OrtSessionOptions& /*options*/, const OrtEnv& /*environment*/,
                    const OrtEpDevice* const* devices, std::size_t count) {
  if (count != 1 || required(devices, "ep_devices") != &kDevice) {
    fail(ErrorCode::kInvalidArgument, "expected the one device that GetEpDevices gives");
  }
}

void list_providers(char**& names, int& count) {
  std::vector<std::string> providers = {kCpuProvider};
  if (cuda::has_driver()) {
    providers.emplace(providers.begin(), kCudaProvider);
  }
  names = copy_texts(providers, default_allocator());
  count = static_cast<int>(providers.size());
}

void release_providers(char** names, int count) {
  const Freer free{&default_allocator()};
  for (int index = 0; names != nullptr && index < count; ++index) {
    free(names[index]);
  }
  free(static_cast<void*>(names));
}

void list_devices(const OrtEnv& /*environment*/, const OrtEpDevice* const*& devices,
                  std::size_t& count) {
  devices = &kDevices;
  count = 1;
}

const OrtKeyValuePairs* no_pairs() {
  static const auto* const pairs = new OrtKeyValuePairs();
  return pairs;
}

}  // namespace

void install_providers(OrtApi& api) {
  install_cuda_provider(api);
  define<&OrtApi::GetAvailableProviders>(api, list_providers);
  define<&OrtApi::ReleaseAvailableProviders>(api, release_providers);
  define<&OrtApi::SessionOptionsAppendExecutionProvider>(api, append_provider);
  define<&OrtApi::SessionOptionsAppendExecutionProvider_V2>(api, append_devices);
  accept<OrtSessionOptions, &OrtApi::SessionOptionsSetEpSelectionPolicy,
         &OrtApi::SessionOptionsSetEpSelectionPolicyDelegate>(api);
  accept<OrtSession, &OrtApi::SetEpDynamicOptions>(api);

  define<&OrtApi::GetEpDevices>(api, list_devices);
  define<&OrtApi::EpDevice_EpName>(api, [] { return kCpuProvider; });
  define<&OrtApi::EpDevice_EpVendor>(api, [] { return kVendor; });
  define<&OrtApi::EpDevice_EpMetadata>(api, no_pairs);
  define<&OrtApi::EpDevice_EpOptions>(api, no_pairs);
  define<&OrtApi::EpDevice_Device>(api, [] { return &kHardware; });
  define<&OrtApi::EpDevice_MemoryInfo>(api, [] { return &cpu_memory(); });
  define<&OrtApi::HardwareDevice_Type>(api, [] { return OrtHardwareDeviceType_CPU; });
  define<&OrtApi::HardwareDevice_Metadata>(api, no_pairs);
}

}  // namespace samebit::ort
