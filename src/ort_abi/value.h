// The C ABI's OrtValue, and conversions to and from Value. Copies of one share their elements.
#pragma once

#include "ort_abi/table.h"
#include "samebit/value.h"

struct OrtValue {
  /// Never an optional: one with content is that content, and one without is of unknown kind.
  samebit::Type type;
  /// The shape, if this is a tensor. For packed elements it differs from that of `stored`.
  samebit::Shape shape;
  /// A tensor whose elements are narrower than a byte is held as the bytes that they are packed in.
  samebit::Value stored;
  /// What ONNX Runtime would report: results come from its arena.
  OrtAllocatorType allocator_type = OrtArenaAllocator;
};

namespace samebit::ort {

/// Whether ONNX Runtime keeps several such elements in a byte.
bool is_packed(ElementType type);

/// `code` is an ONNXTensorElementDataType.
std::unique_ptr<OrtValue> make_zeros(const std::int64_t* sizes, std::size_t rank, int code);

/// `declared` gives an empty sequence its type.
OrtValue wrap(Value value, const Type& declared = {});

/// Shares the elements, unless they have to be converted.
Value unwrap(const OrtValue& value);

/// Throws unless the value is a tensor. Its elements are the caller's to write.
Tensor stored_tensor(const OrtValue& value);

/// Throws unless `result` can be written into a value that the caller made for it.
void expect_room(const OrtValue& place, const OrtValue& result, const std::string& name);
void write_into(OrtValue& place, OrtValue result);

}  // namespace samebit::ort
