#include "base/parse.h"

#include <fast_float/fast_float.h>

namespace samebit {

std::from_chars_result read_number(std::string_view text, float& number) {
  const auto [stop, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  return {stop, error};
}

std::from_chars_result read_number(std::string_view text, double& number) {
  const auto [stop, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  return {stop, error};
}

}  // namespace samebit
