#include "base/elements.h"

#include <algorithm>

#include "base/job.h"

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
    std::copy_n(static_cast<const Element*>(source), count, static_cast<Element*>(target));
  });
}

void fill_elements(ElementType type, const void* value, std::int64_t count, void* target) {
  dispatch_by_size(type, [&]<class Element>() {
    // A local copy, which the stores cannot alias.
    const Element element = *static_cast<const Element*>(value);
    std::fill_n(static_cast<Element*>(target), count, element);
  });
}

double copy_cost(ElementType type, std::int64_t count) {
  constexpr double kBytesPerNanosecond = 32;
  return 1 + static_cast<double>(count) * static_cast<double>(size_of(type)) / kBytesPerNanosecond;
}

}  // namespace samebit
