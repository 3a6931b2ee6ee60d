#include "base/elements.h"

#include "base/stoppable.h"

namespace samebit {

TextElement& TextElement::operator=(const TextElement& other) {
  if (this != &other) {
    count_text(other.text.size());
    text = other.text;
  }
  return *this;
}

void copy_elements(ElementType type, const void* source, std::int64_t count, void* target) {
  dispatch_by_size(type, [&]<class Element>() {
    stoppable_copy(static_cast<const Element*>(source), count, static_cast<Element*>(target));
  });
}

void fill_elements(ElementType type, const void* value, std::int64_t count, void* target) {
  dispatch_by_size(type, [&]<class Element>() {
    stoppable_fill(static_cast<Element*>(target), count, *static_cast<const Element*>(value));
  });
}

double copy_cost(ElementType type, std::int64_t count) {
  constexpr double kBytesPerNanosecond = 32;
  return 1 + static_cast<double>(count) * static_cast<double>(size_of(type)) / kBytesPerNanosecond;
}

}  // namespace samebit
