// Decodes ONNX's TensorProto, in any of its encodings, and SparseTensorProto.
#pragma once

#include <cstdint>
#include <string>

#include "formats/model/external_data.h"
#include "formats/model/wire.h"
#include "samebit/tensor.h"

namespace samebit::formats {

/// Where the elements of a file's tensors live.
struct TensorStorage {
  /// The bytes of the messages.
  SharedBytes bytes;
  ExternalData external;
  Supplies supplies;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Throws unless `code` is one of TensorProto.DataType, of which 0 is kUndefined.
ElementType element_type_from(std::int64_t code);

/// Adds an element to raw data, from a field that may be wider. Throws if it does not fit.
void append_element(ElementType type, std::int64_t value, std::string& raw);

/// Raw and external data are not copied, unless they are bools or narrower than a byte.
NamedTensor parse_tensor(const wire::Message& proto, TensorStorage& storage);

/// As parse_tensor(), unless the caller has supplied it.
NamedTensor parse_initializer(const wire::Message& proto, TensorStorage& storage);

NamedTensor parse_sparse_tensor(const wire::Message& proto, TensorStorage& storage);

}  // namespace samebit::formats
