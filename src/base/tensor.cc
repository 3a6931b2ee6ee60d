#include "samebit/tensor.h"

#include <cstdint>
#include <utility>

#include "base/elements.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/stoppable.h"

namespace samebit {
namespace {

std::int64_t checked_size(ElementType type, const Shape& shape) {
  if (size_of(type) == 0) {
    fail(ErrorCode::kInvalidArgument, "{} is not an element type", static_cast<int>(type));
  }
  expect_rank(shape.rank());
  const std::int64_t count = shape.element_count();
  // Half of the address space, so that a size can be padded and rounded up.
  if (static_cast<std::uint64_t>(count) * size_of(type) > PTRDIFF_MAX) {
    fail(ErrorCode::kOutOfMemory, "{}{} does not fit in the address space", type, shape);
  }
  return count;
}

}  // namespace

Tensor::Tensor(ElementType type, Shape shape)
    : type_(type), shape_(std::move(shape)), size_(checked_size(type, shape_)) {
  std::shared_ptr<std::byte> bytes = allocate_bytes(byte_size());
  data_ = bytes.get();
  if (type != ElementType::kString) {
    owner_ = std::move(bytes);
    return;
  }
  auto* strings = static_cast<std::string*>(data_);
  // Empty strings own nothing, so a stop half way leaks nothing.
  for_pieces(size_, [&](std::int64_t begin, std::int64_t end) {
    std::uninitialized_default_construct(strings + begin, strings + end);
  });
  owner_ = std::shared_ptr<std::string>(
      strings, [bytes, count = size_](std::string* first) { std::destroy_n(first, count); });
}

Tensor::Tensor(ElementType type, Shape shape, std::shared_ptr<std::byte> memory)
    : type_(type),
      shape_(std::move(shape)),
      size_(checked_size(type, shape_)),
      data_(memory.get()),
      owner_(std::move(memory)) {}

Tensor Tensor::borrow(ElementType type, Shape shape, const void* data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.borrowed_ = true;
  tensor.size_ = checked_size(type, shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = const_cast<void*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  expect_rank(shape.rank());
  if (shape.element_count() != size_) {
    fail(ErrorCode::kInvalidArgument, "cannot reshape {} to {}", *this, shape);
  }
  Tensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::clone() const {
  Tensor copy(type_, shape_);
  if (size_ > 0) {
    copy_elements(type_, data_, size_, copy.data_);
  }
  return copy;
}

void Tensor::expect_type(ElementType type) const {
  if (type != type_) {
    fail(ErrorCode::kInvalidArgument, "cannot read {} as {}", *this, type);
  }
}

void Tensor::expect_size(std::size_t count) const {
  if (std::cmp_not_equal(count, size_)) {
    fail(ErrorCode::kInvalidArgument, "{} needs {} elements, not {}", *this, size_, count);
  }
}

std::string to_string(const Tensor& tensor) {
  return message("{}{}", tensor.type(), tensor.shape());
}

}  // namespace samebit
