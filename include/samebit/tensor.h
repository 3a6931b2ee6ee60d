// A dense, row-major array with an element type and a shape.
// Copies of a Tensor share their elements; clone() makes new ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "samebit/element_type.h"
#include "samebit/export.h"
#include "samebit/shape.h"

namespace samebit {

class SAMEBIT_API Tensor {
 public:
  /// No tensor: its type is kUndefined and it has no elements.
  Tensor() = default;

  /// Allocates elements. Strings start empty; other elements are not initialised.
  Tensor(ElementType type, Shape shape);

  /// Takes uninitialised memory, which is aligned and large enough, as its own. Not for strings.
  Tensor(ElementType type, Shape shape, std::shared_ptr<std::byte> memory);

  /// A tensor of the given elements, which are copied. Throws if their number does not fit.
  template <class T>
  static Tensor of(Shape shape, const std::vector<T>& elements) {
    Tensor tensor(kElementTypeOf<T>, std::move(shape));
    tensor.expect_size(elements.size());
    std::copy(elements.begin(), elements.end(), tensor.elements<T>().begin());
    return tensor;
  }

  /// A tensor over memory that is not copied, and that only Session::run_into writes to. `owner`
  /// keeps the memory alive; without one, the caller does.
  static Tensor borrow(ElementType type, Shape shape, const void* data,
                       std::shared_ptr<const void> owner = nullptr);

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::size_t rank() const { return shape_.rank(); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * size_of(type_); }

  const void* data() const { return data_; }
  void* data() { return data_; }

  /// The elements. Throws unless T is the tensor's element type.
  template <class T>
  std::span<const T> elements() const {
    expect_type(kElementTypeOf<T>);
    return {static_cast<const T*>(data_), static_cast<std::size_t>(size_)};
  }
  template <class T>
  std::span<T> elements() {
    expect_type(kElementTypeOf<T>);
    return {static_cast<T*>(data_), static_cast<std::size_t>(size_)};
  }

  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const;
  Tensor clone() const;

  /// Whether this tensor allocated its elements and shares them with no other.
  bool is_exclusive() const { return !borrowed_ && owner_.use_count() == 1; }

 private:
  void expect_type(ElementType type) const;
  void expect_size(std::size_t count) const;

  ElementType type_ = ElementType::kUndefined;
  bool borrowed_ = false;
  Shape shape_;
  std::int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// Type and shape, such as "float32[2, 3]".
SAMEBIT_API std::string to_string(const Tensor& tensor);

}  // namespace samebit
