// Moves elements without looking at them. Code that only moves elements is compiled once for each
// element size, and once for strings, instead of once for each type.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "samebit/element_type.h"

namespace samebit {

/// A string whose copies count towards Limit::kTextBytes: repeating a long one can fill memory.
struct TextElement {
  TextElement() = default;
  TextElement(const TextElement& other) = default;
  ~TextElement() = default;
  TextElement& operator=(const TextElement& other);

  std::string text;
};

/// Calls `function.template operator()<Element>()` with a type whose assignment copies one element
/// of `type`, at any alignment. `Element{}` is zero, false or the empty string.
template <class Function>
void dispatch_by_size(ElementType type, const Function& function) {
  if (type == ElementType::kString) {
    return function.template operator()<TextElement>();
  }
  switch (size_of(type)) {
    case 1:
      return function.template operator()<std::array<std::byte, 1>>();
    case 2:
      return function.template operator()<std::array<std::byte, 2>>();
    case 4:
      return function.template operator()<std::array<std::byte, 4>>();
    case 8:
      return function.template operator()<std::array<std::byte, 8>>();
    default:
      return function.template operator()<std::array<std::byte, 16>>();
  }
}

/// Copies `count` consecutive elements. The source and the target must not overlap.
void copy_elements(ElementType type, const void* source, std::int64_t count, void* target);

/// Writes `count` copies of the element at `value`.
void fill_elements(ElementType type, const void* value, std::int64_t count, void* target);

/// Roughly how many nanoseconds copying `count` consecutive elements takes, for ThreadTeam.
double copy_cost(ElementType type, std::int64_t count);

}  // namespace samebit
