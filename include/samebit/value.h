// What flows into, through and out of a model: a tensor, a sequence, a map, or nothing.
// Type describes such a value without its shape.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "samebit/export.h"
#include "samebit/tensor.h"

namespace samebit {

struct Type {
  enum class Kind : std::uint8_t { kUnknown, kTensor, kSequence, kMap, kOptional };

  Kind kind = Kind::kUnknown;
  /// A tensor's elements, or a map's keys.
  ElementType element = ElementType::kUndefined;
  /// One entry: a sequence's items, a map's values or an optional's content. None for a tensor.
  std::vector<Type> contents;

  static Type tensor(ElementType element) { return {Kind::kTensor, element, {}}; }
  bool is_tensor() const { return kind == Kind::kTensor; }
  bool operator==(const Type& other) const = default;
};

class SAMEBIT_API Value {
 public:
  using Sequence = std::vector<Value>;
  /// Two tensors of rank one and equal length.
  struct Map {
    Tensor keys;
    Tensor values;
  };

  /// Nothing: an optional without content. An optional with content is just that content.
  Value() = default;
  Value(Tensor tensor) : content_(std::move(tensor)) {}  // NOLINT(*-explicit-*): a Tensor is one.
  explicit Value(Sequence sequence) : content_(std::move(sequence)) {}
  explicit Value(Map map) : content_(std::move(map)) {}

  bool is_none() const { return std::holds_alternative<std::monostate>(content_); }
  bool is_tensor() const { return std::holds_alternative<Tensor>(content_); }
  bool is_sequence() const { return std::holds_alternative<Sequence>(content_); }
  bool is_map() const { return std::holds_alternative<Map>(content_); }

  /// These throw if the value is of another kind.
  const Tensor& tensor() const;
  Tensor& tensor();
  const Sequence& sequence() const;
  Sequence& sequence();
  const Map& map() const;
  Map& map();

 private:
  std::variant<std::monostate, Tensor, Sequence, Map> content_;
};

struct NamedValue {
  std::string name;
  Value value;
};

/// Such as "float32" or "sequence<int64>".
SAMEBIT_API std::string to_string(const Type& type);
/// Such as "float32[2, 3]" or "a sequence of 4".
SAMEBIT_API std::string to_string(const Value& value);

/// XXH3-128 over the values' types, shapes and bytes, as 32 hexadecimal digits.
/// docs/numerics.md gives the exact byte stream.
SAMEBIT_API std::string fingerprint(std::span<const Value> values);

}  // namespace samebit
