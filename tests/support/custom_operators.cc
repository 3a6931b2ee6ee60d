// A library of custom operators, written as one for ONNX Runtime is. The tests load it into both.
#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "samebit/export.h"

// NOLINTBEGIN(*-identifier-naming): ONNX Runtime finds these functions by their names.
namespace {

/// y = x * factor + offset, with a factor for each element if the attribute `factors` has them.
template <class T>
struct ScaleKernel {
  explicit ScaleKernel(Ort::ConstKernelInfo info) : factors(info.GetAttributes<float>("factors")) {
    if (factors.empty()) {
      throw std::runtime_error("there are no factors");
    }
  }

  void Compute(OrtKernelContext* given) const {
    const Ort::KernelContext context(given);
    const Ort::TensorTypeAndShapeInfo info = context.GetInput(0).GetTensorTypeAndShapeInfo();
    const bool has_offset = context.GetInputCount() > 1 && context.GetInput(1) != nullptr;
    struct Work {
      const T* x;
      T offset;
      T* y;
      const std::vector<float>& factors;
    } work = {context.GetInput(0).GetTensorData<T>(),
              has_offset ? *context.GetInput(1).GetTensorData<T>() : 0,
              context.GetOutput(0, info.GetShape()).GetTensorMutableData<T>(), factors};
    const auto scale = [](void* argument, std::size_t index) {
      const Work& own = *static_cast<Work*>(argument);
      const auto factor = static_cast<T>(own.factors[index % own.factors.size()]);
      own.y[index] = own.x[index] * factor + own.offset;
    };
    context.ParallelFor(scale, info.GetElementCount(), 0, &work);
  }

  std::vector<float> factors;
};

/// Its name is that of an operator which samebit fuses, and it comes in two types.
template <class T>
struct Scale : Ort::CustomOpBase<Scale<T>, ScaleKernel<T>> {
  static void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* info) {
    return new ScaleKernel<T>(Ort::ConstKernelInfo(info));
  }
  static const char* GetName() { return "Relu"; }
  static std::size_t GetInputTypeCount() { return 2; }
  static std::size_t GetOutputTypeCount() { return 1; }
  static auto GetInputType(std::size_t /*index*/) { return Ort::TypeToTensorType<T>::type; }
  static auto GetOutputType(std::size_t /*index*/) { return Ort::TypeToTensorType<T>::type; }
  static auto GetInputCharacteristic(std::size_t index) {
    return index == 0 ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
  }
};

/// Gives a line on each of its inputs, and fails on one that has no elements.
struct DescribeKernel {
  OrtStatus* ComputeV2(OrtKernelContext* given) const {
    const Ort::KernelContext context(given);
    const auto count = static_cast<std::int64_t>(context.GetInputCount());
    Ort::UnownedValue lines = context.GetOutput(0, {count});
    for (std::int64_t index = 0; index < count; ++index) {
      const std::size_t size =
          context.GetInput(index).GetTensorTypeAndShapeInfo().GetElementCount();
      if (size == 0) {
        return Ort::Status("an input is empty", ORT_INVALID_ARGUMENT).release();
      }
      int is_constant = 0;
      info.GetTensorConstantInput(index, &is_constant);
      const std::string line = info.GetAttribute<std::string>("prefix") + info.GetInputName(index) +
                               " has " + std::to_string(size) +
                               (is_constant == 0 ? "" : " constants");
      lines.FillStringTensorElement(line.c_str(), index);
    }
    return nullptr;
  }

  Ort::KernelInfo info;
};

struct Describe : Ort::CustomOpBase<Describe, DescribeKernel, true> {
  static OrtStatus* CreateKernelV2(const OrtApi& /*api*/, const OrtKernelInfo* info,
                                   void** kernel) {
    *kernel = new DescribeKernel{Ort::ConstKernelInfo(info).Copy()};
    return nullptr;
  }
  static const char* GetName() { return "Describe"; }
  static std::size_t GetInputTypeCount() { return 1; }
  static std::size_t GetOutputTypeCount() { return 1; }
  static auto GetInputType(std::size_t /*index*/) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  }
  static auto GetOutputType(std::size_t /*index*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING; }
  static auto GetInputCharacteristic(std::size_t /*index*/) { return INPUT_OUTPUT_VARIADIC; }
  static bool GetVariadicInputHomogeneity() { return false; }
};

}  // namespace

extern "C" SAMEBIT_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                    const OrtApiBase* base) {
  static const Scale<float> of_floats;
  static const Scale<std::int64_t> of_integers;
  static const Describe describe;
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  Ort::CustomOpDomain domain("com.example");
  domain.Add(&of_floats);
  domain.Add(&of_integers);
  domain.Add(&describe);
  return Ort::GetApi().AddCustomOpDomain(options, domain.release());
}
// NOLINTEND(*-identifier-naming)
