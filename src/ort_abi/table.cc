#include "ort_abi/table.h"

#include <array>
#include <cstdint>

#include "samebit/session.h"

namespace samebit::ort {
namespace {

/// A later release only adds slots, so a client of a future release can still use the functions
/// that are here. cmake/ort_abi.cmake exports symbol versions up to the same release.
constexpr std::uint32_t kHighestApi = 60;
constexpr std::size_t kPadding = 384;

/// Some clients compare the minor number with the API version that they ask for.
constexpr const char* kOrtVersion = "1.31.0";

/// The build makes this list from the header.
constexpr auto kHeaderNames = std::to_array<const char*>({
#define SAMEBIT_SLOT(name) #name,
#include "ort_slots.inc"
#undef SAMEBIT_SLOT
});
static_assert(kHeaderNames.size() * sizeof(void*) == sizeof(OrtApi));

struct LaterSlot {
  const char* name;
  bool returns_status = true;
};

/// What releases up to 1.31 add to the header that samebit is built with.
constexpr auto kLaterSlots = std::to_array<LaterSlot>({
    {"RunOptionsEnableProfiling"},
    {"RunOptionsDisableProfiling"},
    {"KernelInfoGetAttributeArray_string"},
    {"SetPerSessionThreadPoolCallbacks"},
    {"GetMemPatternEnabled"},
    {"GetSessionExecutionMode"},
    {"SessionReleaseCapturedGraph"},
    {"GetExperimentalFunction", false},
    {"KernelContext_GetSyncStream"},
    {"SessionOptionsSetWeightlessSourceModelBuffer"},
    {"KernelContext_GetPreallocatedOutput"},
    {"SessionOptionsSetEpContextDataReadFunc"},
    {"GetModelPackageApi", false},
});
static_assert(ORT_API_VERSION == 24);

OrtStatus* refuse(std::size_t slot) noexcept {
  try {
    fail(ErrorCode::kUnsupported,
         "this function is not implemented by samebit, which stands in for ONNX Runtime here");
  } catch (...) {
    return current_status(slot);
  }
}

template <auto kSlot, class Return, class... Arguments>
Return stub(Arguments... /*arguments*/) noexcept {
  if constexpr (std::is_same_v<Return, OrtStatus*>) {
    return refuse(index_of<kSlot>());
  } else if constexpr (std::is_same_v<Return, const char*>) {
    return "";
  } else {
    return Return();
  }
}

/// A stub for a slot beyond our header. It ignores its arguments, which all our C ABIs allow.
template <std::size_t kIndex>
OrtStatus* later_stub() noexcept {
  if constexpr (kIndex < kLaterSlots.size()) {
    if (!kLaterSlots[kIndex].returns_status) {
      return nullptr;
    }
  }
  return refuse(kHeaderNames.size() + kIndex);
}

OrtStatus* refuse_to_compile() noexcept {
  return refuse(index_of<&OrtApi::GetCompileApi>());
}

/// Every function of this table refuses. The C# binding needs them all to be there when it starts.
const OrtCompileApi* compile_api() {
  static constexpr auto kSlots = [] {
    std::array<OrtStatus* (*)(), kPadding> slots{};
    slots.fill(refuse_to_compile);
    return slots;
  }();
  return reinterpret_cast<const OrtCompileApi*>(kSlots.data());
}

struct PaddedTable {
  OrtApi api;
  std::array<OrtStatus* (*)(), kPadding> later;
};

void install_stubs(OrtApi& api) {
#define SAMEBIT_SLOT(name) api.name = &stub<&OrtApi::name>;
#include "ort_slots.inc"
#undef SAMEBIT_SLOT
}

const char* build_info() {
  // Never destroyed, since clients call in while the process exits.
  static const auto* const text =
      new std::string(message("samebit {}, numerics {}, with the C ABI of ONNX Runtime {}",
                              version(), numerics_version(), kOrtVersion));
  return text->c_str();
}

template <std::size_t... kIndex>
PaddedTable make_table(std::index_sequence<kIndex...> /*padding*/) {
  PaddedTable padded{{}, {later_stub<kIndex>...}};
  for (const auto install :
       {install_stubs, install_status, install_environment, install_allocator, install_pairs,
        install_options, install_providers, install_type_info, install_value, install_strings,
        install_containers, install_session, install_metadata, install_io_binding,
        install_custom_operators, install_kernel, install_supplies}) {
    install(padded.api);
  }
  define<&OrtApi::GetBuildInfoString>(padded.api, build_info);
  define<&OrtApi::GetCompileApi>(padded.api, compile_api);
  return padded;
}

constexpr OrtApiBase kApiBase = {[](std::uint32_t version) noexcept {
                                   return version >= 1 && version <= kHighestApi ? &table()
                                                                                 : nullptr;
                                 },
                                 []() noexcept { return kOrtVersion; }};

}  // namespace

const OrtApi& table() {
  static const PaddedTable padded = make_table(std::make_index_sequence<kPadding>());
  return padded.api;
}

std::string slot_name(std::size_t slot) {
  if (slot < kHeaderNames.size()) {
    return kHeaderNames[slot];
  }
  const std::size_t later = slot - kHeaderNames.size();
  return later < kLaterSlots.size() ? kLaterSlots[later].name : message("function {}", slot);
}

std::vector<std::string> texts_of(const char* const* texts, std::size_t count,
                                  std::string_view what) {
  std::vector<std::string> result;
  result.reserve(count);
  for (const char* text : array_of(texts, count, what)) {
    if (text == nullptr) {
      fail(ErrorCode::kInvalidArgument, "{}[{}] is NULL", what, result.size());
    }
    result.emplace_back(text);
  }
  return result;
}

void reject_null_argument(std::size_t index) {
  fail(ErrorCode::kInvalidArgument, "argument {} is NULL", index + 1);
}

const OrtApiBase* api_base() {
  return &kApiBase;
}

}  // namespace samebit::ort
