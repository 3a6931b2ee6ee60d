#include "ort_abi/kernel.h"

#include <algorithm>

#include "base/memory.h"
#include "ort_abi/allocator.h"
#include "ort_abi/pairs.h"
#include "ort_abi/type_info.h"

struct OrtLogger {};

namespace samebit::ort {
namespace {

constexpr OrtLogger kSilentLogger;

template <class T>
const T& attribute_of(const OrtKernelInfo& info, std::string_view name) {
  const T* value = info.attributes.view<T>(name);
  if (value == nullptr) {
    fail(ErrorCode::kRunFailed, "the node has no attribute {}", quote(name));
  }
  return *value;
}

template <class T>
T get_number(const OrtKernelInfo& info, std::string_view name) {
  return attribute_of<T>(info, name);
}

template <class T>
void get_numbers(const OrtKernelInfo& info, std::string_view name, T* buffer, std::size_t& size) {
  fill_buffer(std::span(attribute_of<std::vector<T>>(info, name)), buffer, size);
}

template <auto kField>
void get_own_text(const OrtKernelInfo& info, char* buffer, std::size_t& size) {
  fill_buffer(info.*kField, buffer, size);
}

/// The queries on a node's inputs, or on its outputs.
template <auto kList>
struct Operands {
  static std::size_t count(const OrtKernelInfo& info) { return (info.*kList).size(); }

  static void name(const OrtKernelInfo& info, std::size_t index, char* buffer, std::size_t& size) {
    fill_buffer(checked_item(info.*kList, index).name, buffer, size);
  }

  static std::unique_ptr<OrtTypeInfo> type(const OrtKernelInfo& info, std::size_t index) {
    const ValueInfo& value = checked_item(info.*kList, index);
    return describe(value.type, value.shape);
  }
};

void install_kernel_info(OrtApi& api) {
  using Info = const OrtKernelInfo&;
  define<&OrtApi::KernelInfoGetAttribute_float>(api, get_number<float>);
  define<&OrtApi::KernelInfoGetAttribute_int64>(api, get_number<std::int64_t>);
  define<&OrtApi::KernelInfoGetAttributeArray_float>(api, get_numbers<float>);
  define<&OrtApi::KernelInfoGetAttributeArray_int64>(api, get_numbers<std::int64_t>);
  define<&OrtApi::KernelInfoGetAttribute_string>(
      api, [](Info info, std::string_view name, char* buffer, std::size_t& size) {
        fill_buffer(attribute_of<std::string>(info, name), buffer, size);
      });
  define<&OrtApi::KernelInfoGetAttribute_tensor>(api, [](Info info, std::string_view name) {
    return std::make_unique<OrtValue>(wrap(aligned(attribute_of<Tensor>(info, name)).clone()));
  });
  using Inputs = Operands<&OrtKernelInfo::inputs>;
  define<&OrtApi::KernelInfo_GetInputCount>(api, Inputs::count);
  define<&OrtApi::KernelInfo_GetInputName>(api, Inputs::name);
  define<&OrtApi::KernelInfo_GetInputTypeInfo>(api, Inputs::type);
  using Outputs = Operands<&OrtKernelInfo::outputs>;
  define<&OrtApi::KernelInfo_GetOutputCount>(api, Outputs::count);
  define<&OrtApi::KernelInfo_GetOutputName>(api, Outputs::name);
  define<&OrtApi::KernelInfo_GetOutputTypeInfo>(api, Outputs::type);
  define<&OrtApi::KernelInfoGetConstantInput_tensor>(
      api, [](Info info, std::size_t index, int& is_constant, const OrtValue*& value) {
        const std::optional<OrtValue>& constant = checked_item(info.constants, index);
        is_constant = constant ? 1 : 0;
        value = constant ? &*constant : nullptr;
      });
  define<&OrtApi::KernelInfo_GetNodeName>(api, get_own_text<&OrtKernelInfo::node_name>);
  define<&OrtApi::KernelInfo_GetOperatorDomain>(api, get_own_text<&OrtKernelInfo::domain>);
  define<&OrtApi::KernelInfo_GetOperatorType>(api, get_own_text<&OrtKernelInfo::op_type>);
  define<&OrtApi::KernelInfo_GetOperatorSinceVersion>(api, [](Info info) { return info.opset; });
  define<&OrtApi::KernelInfo_GetConfigEntries>(
      api, [](Info info) { return std::make_unique<OrtKeyValuePairs>(info.entries); });
  define<&OrtApi::KernelInfo_GetLogger>(api, [](Info) { return &kSilentLogger; });
  define<&OrtApi::KernelInfoGetAllocator>(api, [](Info) { return &default_allocator(); });
  define<&OrtApi::CopyKernelInfo>(api,
                                  [](Info info) { return std::make_unique<OrtKernelInfo>(info); });
  define<&OrtApi::ReleaseKernelInfo>(api, destroy<OrtKernelInfo>);
}

const OrtValue* get_input(const OrtKernelContext& context, std::size_t index) {
  return index < context.inputs.size() && context.inputs[index] ? &*context.inputs[index] : nullptr;
}

/// Null for an output that the node does not have.
OrtValue* get_output(OrtKernelContext& context, std::size_t index, const std::int64_t* sizes,
                     std::size_t rank) {
  if (index >= context.outputs.size() || context.info.outputs[index].name.empty()) {
    return nullptr;
  }
  std::optional<OrtValue>& output = context.outputs[index];
  if (!output) {
    output = *make_zeros(sizes, rank, to_ort(context.info.outputs[index].type.element));
  } else if (const Shape shape(array_of(sizes, rank, "dim_values")); shape != output->shape) {
    fail(ErrorCode::kInvalidArgument, "output {} has been given the shape {}, and cannot be {}",
         index, output->shape, shape);
  }
  return &*output;
}

void run_in_parallel(const OrtKernelContext& context, void (*task)(void*, std::size_t),
                     std::size_t count, std::size_t /*batches*/, void* argument) {
  constexpr double kAssumedNanoseconds = 20'000;
  required(task, "fn");
  context.threads.for_ranges(static_cast<std::int64_t>(count), kAssumedNanoseconds,
                             [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                               for (std::int64_t index = begin; index < end; ++index) {
                                 task(argument, static_cast<std::size_t>(index));
                               }
                             });
}

void install_kernel_context(OrtApi& api) {
  using Context = const OrtKernelContext&;
  define<&OrtApi::KernelContext_GetInputCount>(api, [](Context own) { return own.inputs.size(); });
  define<&OrtApi::KernelContext_GetOutputCount>(api,
                                                [](Context own) { return own.outputs.size(); });
  define<&OrtApi::KernelContext_GetInput>(api, get_input);
  define<&OrtApi::KernelContext_GetOutput>(api, get_output);
  define<&OrtApi::KernelContext_ParallelFor>(api, run_in_parallel);
  define<&OrtApi::KernelContext_GetLogger>(api, [](Context) { return &kSilentLogger; });
  define<&OrtApi::KernelContext_GetGPUComputeStream>(api, [](Context) -> void* { return nullptr; });
  define<&OrtApi::KernelContext_GetAllocator>(api, [](Context, const OrtMemoryInfo& memory) {
    expect_host_memory(memory);
    return &default_allocator();
  });
  define<&OrtApi::KernelContext_GetScratchBuffer>(
      api, [](Context, const OrtMemoryInfo& memory, std::size_t size) {
        expect_host_memory(memory);
        return allocate_or_throw(default_allocator(), size);
      });
}

}  // namespace

void install_kernel(OrtApi& api) {
  install_kernel_info(api);
  install_kernel_context(api);
  accept<OrtLogger, &OrtApi::Logger_LogMessage>(api);
  define<&OrtApi::Logger_GetLoggingSeverityLevel>(
      api, [](const OrtLogger&) { return ORT_LOGGING_LEVEL_FATAL; });
}

}  // namespace samebit::ort
