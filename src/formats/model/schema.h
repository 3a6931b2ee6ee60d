// The field numbers of the messages in onnx.proto and onnx-data.proto that samebit reads.
#pragma once

#include <cstdint>

namespace samebit::formats::schema {

// clang-format off
namespace model {
enum : std::uint8_t {
  kIrVersion = 1, kProducerName = 2, kProducerVersion = 3, kDomain = 4, kModelVersion = 5,
  kDescription = 6, kGraph = 7, kOpsetImport = 8, kProperty = 14, kFunction = 25,
};
}
namespace opset_import {
enum : std::uint8_t { kDomain = 1, kVersion = 2 };
}
namespace property {
enum : std::uint8_t { kKey = 1, kValue = 2 };
}
namespace graph {
enum : std::uint8_t {
  kNode = 1, kName = 2, kInitializer = 5, kDescription = 10, kInput = 11, kOutput = 12,
  kSparseInitializer = 15,
};
}
namespace node {
enum : std::uint8_t {
  kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8,
};
}
namespace function {
enum : std::uint8_t {
  kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpsetImport = 9, kDomain = 10, kDefault = 11,
  kOverload = 13,
};
}
namespace attribute {
enum : std::uint8_t {
  kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7, kInts = 8,
  kStrings = 9, kTensors = 10, kGraphs = 11, kType = 14, kTypes = 15, kKind = 20,
  kReference = 21, kSparseTensor = 22, kSparseTensors = 23,
};
}
namespace value_info {
enum : std::uint8_t { kName = 1, kType = 2 };
}
namespace type {
enum : std::uint8_t { kTensor = 1, kSequence = 4, kMap = 5, kSparseTensor = 8, kOptional = 9 };
}
/// The messages inside a type: a tensor's, a sequence's, a map's and an optional's.
namespace type_detail {
enum : std::uint8_t { kElement = 1, kShape = 2, kContent = 1, kMapKey = 1, kMapValue = 2 };
}
namespace shape {
enum : std::uint8_t { kDimension = 1 };
}
namespace dimension {
enum : std::uint8_t { kSize = 1, kName = 2 };
}
namespace tensor {
enum : std::uint8_t {
  kDimensions = 1, kElementType = 2, kSegment = 3, kFloats = 4, kInt32s = 5, kStrings = 6,
  kInt64s = 7, kName = 8, kRawData = 9, kDoubles = 10, kUInt64s = 11, kExternalData = 13,
  kIsExternal = 14,
};
}
namespace sparse_tensor {
enum : std::uint8_t { kValues = 1, kIndices = 2, kDimensions = 3 };
}
/// SequenceProto and OptionalProto, which number their fields alike.
namespace container {
enum : std::uint8_t {
  kName = 1, kKind = 2, kTensor = 3, kSparseTensor = 4, kSequence = 5, kMap = 6, kOptional = 7,
};
}
namespace map {
enum : std::uint8_t { kName = 1, kKeyType = 2, kKeys = 3, kStringKeys = 4, kValues = 5 };
}
// clang-format on

}  // namespace samebit::formats::schema
