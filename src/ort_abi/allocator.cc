#include "ort_abi/allocator.h"

#include <algorithm>
#include <new>
#include <vector>

#include "base/memory.h"
#include "ort_abi/pairs.h"

struct OrtPrepackedWeightsContainer {};

namespace samebit::ort {
namespace {

constexpr std::align_val_t kBlockAlignment{kAlignment};

void* allocate_block(OrtAllocator* /*allocator*/, std::size_t size) {
  // The aligned operator new would round a size near SIZE_MAX up, and overflow to 0.
  return size > PTRDIFF_MAX ? nullptr : operator new(size, kBlockAlignment, std::nothrow);
}

void free_block(OrtAllocator* /*allocator*/, void* block) {
  operator delete(block, kBlockAlignment);
}

/// Any name will do: clients describe devices at start-up that they may never use.
std::unique_ptr<OrtMemoryInfo> create_info(std::string_view name, OrtAllocatorType allocator_type,
                                           int id, OrtMemType memory_type) {
  auto info = std::make_unique<OrtMemoryInfo>(std::string(name), allocator_type, id, memory_type);
  if (name != cpu_memory().name) {
    info->device_type = OrtMemoryInfoDeviceType_GPU;
  }
  if (name.ends_with("Pinned")) {
    info->device_memory_type = OrtDeviceMemoryType_HOST_ACCESSIBLE;
  }
  return info;
}

std::unique_ptr<OrtMemoryInfo> create_device_info(std::string_view name,
                                                  OrtMemoryInfoDeviceType device_type,
                                                  std::uint32_t vendor, int id,
                                                  OrtDeviceMemoryType device_memory_type,
                                                  std::size_t /*alignment*/,
                                                  OrtAllocatorType allocator_type) {
  return std::make_unique<OrtMemoryInfo>(std::string(name), allocator_type, id, OrtMemTypeDefault,
                                         device_type, device_memory_type, vendor);
}

/// 0 for the same memory and the same kind of allocator.
int compare_infos(const OrtMemoryInfo& first, const OrtMemoryInfo& second) {
  const auto place_of = [](const OrtMemoryInfo& info) {
    return std::tie(info.device_type, info.device_memory_type, info.vendor, info.id,
                    info.memory_type, info.allocator_type);
  };
  return place_of(first) == place_of(second) ? 0 : -1;
}

void install_memory_info(OrtApi& api) {
  using Info = const OrtMemoryInfo&;
  define<&OrtApi::CreateMemoryInfo>(api, create_info);
  define<&OrtApi::CreateMemoryInfo_V2>(api, create_device_info);
  define<&OrtApi::CreateCpuMemoryInfo>(api, [](OrtAllocatorType allocator, OrtMemType memory) {
    return create_info(cpu_memory().name, allocator, 0, memory);
  });
  define<&OrtApi::ReleaseMemoryInfo>(api, destroy<OrtMemoryInfo>);
  define<&OrtApi::CompareMemoryInfo>(api, compare_infos);
  define<&OrtApi::MemoryInfoGetName>(api, [](Info info) { return info.name.c_str(); });
  define<&OrtApi::MemoryInfoGetId>(api, [](Info info) { return info.id; });
  define<&OrtApi::MemoryInfoGetMemType>(api, [](Info info) { return info.memory_type; });
  define<&OrtApi::MemoryInfoGetType>(api, [](Info info) { return info.allocator_type; });
  define<&OrtApi::MemoryInfoGetVendorId>(api, [](Info info) { return info.vendor; });
  define<&OrtApi::MemoryInfoGetDeviceMemType>(api,
                                              [](Info info) { return info.device_memory_type; });
  define<&OrtApi::MemoryInfoGetDeviceType>(
      api, [](Info info, OrtMemoryInfoDeviceType& type) { type = info.device_type; });
}

}  // namespace

const OrtMemoryInfo& cpu_memory() {
  // Never destroyed, since clients call in while the process exits.
  static const auto* const info = new OrtMemoryInfo();
  return *info;
}

void expect_host_memory(const OrtMemoryInfo& memory) {
  if (memory.device_type != OrtMemoryInfoDeviceType_CPU &&
      memory.device_memory_type != OrtDeviceMemoryType_HOST_ACCESSIBLE) {
    fail(ErrorCode::kInvalidArgument, "samebit needs values in the CPU's memory, not in {}",
         quote(memory.name));
  }
}

OrtAllocator& default_allocator() {
  static OrtAllocator allocator = {
      .version = ORT_API_VERSION,
      .Alloc = allocate_block,
      .Free = free_block,
      .Info = [](const OrtAllocator*) { return &cpu_memory(); },
      .Reserve = allocate_block,
      .GetStats =
          [](const OrtAllocator* self, OrtKeyValuePairs** statistics) noexcept {
            return table().AllocatorGetStats(self, statistics);
          }};
  return allocator;
}

void* allocate_or_throw(OrtAllocator& allocator, std::size_t size) {
  void* block = allocator.Alloc(&allocator, size);
  if (block == nullptr && size > 0) {
    fail(ErrorCode::kOutOfMemory, "the allocator cannot give {} bytes", size);
  }
  return block;
}

char* copy_text(std::string_view text, OrtAllocator& allocator) {
  Block<char> copy = allocate<char>(allocator, text.size() + 1);
  *std::ranges::copy(text, copy.get()).out = '\0';
  return copy.release();
}

char** copy_texts(std::span<const std::string> texts, OrtAllocator& allocator) {
  std::vector<Block<char>> copies;
  copies.reserve(texts.size());
  for (const std::string& text : texts) {
    copies.emplace_back(copy_text(text, allocator), Freer{&allocator});
  }
  Block<char*> array = allocate<char*>(allocator, texts.size());
  std::ranges::transform(copies, array.get(), [](Block<char>& copy) { return copy.release(); });
  return array.release();
}

void install_allocator(OrtApi& api) {
  install_memory_info(api);
  define<&OrtApi::GetAllocatorWithDefaultOptions>(api, [] { return &default_allocator(); });
  define<&OrtApi::CreateAllocator>(api, [](const OrtSession&, const OrtMemoryInfo& memory) {
    expect_host_memory(memory);
    return &default_allocator();
  });
  define<&OrtApi::GetSharedAllocator>(api, [](OrtEnv&, const OrtMemoryInfo& memory) {
    return memory.device_type == OrtMemoryInfoDeviceType_CPU ? &default_allocator() : nullptr;
  });
  define<&OrtApi::ReleaseAllocator>(api, [] {});
  define<&OrtApi::AllocatorAlloc>(api, allocate_or_throw);
  define<&OrtApi::AllocatorFree>(
      api, [](OrtAllocator& allocator, void* block) { allocator.Free(&allocator, block); });
  define<&OrtApi::AllocatorGetInfo>(
      api, [](const OrtAllocator& allocator) { return allocator.Info(&allocator); });
  // Only arenas have statistics.
  define<&OrtApi::AllocatorGetStats>(
      api, [](const OrtAllocator&) { return std::make_unique<OrtKeyValuePairs>(); });

  define<&OrtApi::CreatePrepackedWeightsContainer>(
      api, [] { return std::make_unique<OrtPrepackedWeightsContainer>(); });
  define<&OrtApi::ReleasePrepackedWeightsContainer>(api, destroy<OrtPrepackedWeightsContainer>);
}

}  // namespace samebit::ort
