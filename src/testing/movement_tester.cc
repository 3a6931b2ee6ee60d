#include "testing/movement_tester.h"

#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include "base/strides.h"

namespace samebit::testing {
namespace {

/// The bits of each byte that a label may use. Without the top two, no float is a NaN.
int label_mask(ElementType type) {
  switch (type) {
    case ElementType::kBool:
      return 0x1;
    case ElementType::kInt2:
    case ElementType::kUInt2:
      return 0x3;
    case ElementType::kInt4:
    case ElementType::kUInt4:
    case ElementType::kFloat4E2M1:
      return 0xF;
    default:
      return 0x3F;
  }
}

Tensor translated(const Tensor& labels, ElementType type) {
  Tensor tensor(type, labels.shape());
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    const auto label = static_cast<int>(labels.elements<float>()[index]);
    if (type == ElementType::kString) {
      // Long enough to live on the heap, where a copy by bytes would free it twice.
      tensor.elements<std::string>()[index].assign(std::size_t{16} * label, 'x');
    } else {
      std::memset(advance(tensor.data(), type, index), label & label_mask(type), size_of(type));
    }
  }
  return tensor;
}

void translate_labels(std::vector<Tensor>& tensors, ElementType type) {
  for (Tensor& tensor : tensors) {
    if (tensor.type() == ElementType::kFloat32) {
      tensor = translated(tensor, type);
    }
  }
}

}  // namespace

Tensor counting(Shape shape) {
  std::vector<float> elements(shape.element_count());
  std::iota(elements.begin(), elements.end(), 1.0F);
  return floats(std::move(shape), elements);
}

void expect_outputs_for_every_type(const std::vector<OperatorCase>& cases) {
  // Stopping at the first type that fails keeps one fault from being reported for all of them.
  for (int code = 1; code < kElementTypeCount && !::testing::Test::HasFailure(); ++code) {
    const auto type = static_cast<ElementType>(code);
    SCOPED_TRACE(name_of(type));
    std::vector<OperatorCase> typed = cases;
    for (OperatorCase& row : typed) {
      translate_labels(row.inputs, type);
      translate_labels(row.outputs, type);
    }
    expect_outputs(typed);
  }
}

}  // namespace samebit::testing
