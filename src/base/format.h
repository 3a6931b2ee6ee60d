// Builds messages and throws them. Besides what {fmt} knows, arguments may be element types and
// anything that has a to_string: shapes, tensors, values and types.
#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "samebit/element_type.h"
#include "samebit/error.h"

namespace samebit {
namespace format_internal {

template <class T>
decltype(auto) printable(const T& argument) {
  if constexpr (std::is_same_v<T, ElementType>) {
    return name_of(argument);
  } else if constexpr (std::is_class_v<T> && !std::is_convertible_v<T, std::string_view>) {
    return to_string(argument);
  } else {
    return argument;
  }
}

template <class... Arguments>
using Pattern = fmt::format_string<decltype(printable(std::declval<const Arguments&>()))...>;

std::string expand(fmt::string_view pattern, fmt::format_args arguments);

template <class... Printables>
std::string expand_printables(fmt::string_view pattern, const Printables&... printables) {
  return expand(pattern, fmt::make_format_args(printables...));
}

}  // namespace format_internal

template <class... Arguments>
std::string message(format_internal::Pattern<Arguments...> pattern, const Arguments&... arguments) {
  return format_internal::expand_printables(pattern.get(),
                                            format_internal::printable(arguments)...);
}

[[noreturn]] void throw_error(ErrorCode code, const std::string& text);

template <class... Arguments>
[[noreturn]] void fail(ErrorCode code, format_internal::Pattern<Arguments...> pattern,
                       const Arguments&... arguments) {
  throw_error(code, message<Arguments...>(pattern, arguments...));
}

/// Text from a file or a user, made safe for a terminal: control characters and bytes that are
/// not UTF-8 become escapes such as \x1b.
std::string escaped(std::string_view text);

/// escaped(), in single quotes. (Not named `quoted`, which would find std::quoted as well.)
std::string quote(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

/// Such as "1 node" or "2 nodes".
std::string show_count(std::uint64_t count, std::string_view noun);

}  // namespace samebit
