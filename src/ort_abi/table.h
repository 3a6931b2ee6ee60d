// Fills the slots of ONNX Runtime's table of C functions from plain C++ functions, which take
// references, return results and throw.
#pragma once

#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/format.h"

namespace samebit::ort {

// Each of these is defined in the file of its name.
void install_status(OrtApi& api);
void install_environment(OrtApi& api);
void install_allocator(OrtApi& api);
void install_pairs(OrtApi& api);
void install_options(OrtApi& api);
void install_providers(OrtApi& api);
void install_type_info(OrtApi& api);
void install_value(OrtApi& api);
void install_strings(OrtApi& api);
void install_containers(OrtApi& api);
void install_session(OrtApi& api);
void install_metadata(OrtApi& api);
void install_io_binding(OrtApi& api);
void install_custom_operators(OrtApi& api);
void install_kernel(OrtApi& api);
void install_supplies(OrtApi& api);

const OrtApiBase* api_base();
const OrtApi& table();

/// The name of the function in a slot of the table.
std::string slot_name(std::size_t slot);

/// A status for the exception that is being handled, which came from the function in that slot.
OrtStatus* current_status(std::size_t slot) noexcept;

template <class T>
T& required(T* pointer, std::string_view what) {
  if (pointer == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{} is NULL", what);
  }
  return *pointer;
}

/// A caller's array, which may be NULL if it is empty.
template <class T>
std::span<T> array_of(T* items, std::size_t count, std::string_view what) {
  return {count == 0 ? nullptr : &required(items, what), count};
}

template <class T>
const T& checked_item(const std::vector<T>& items, std::size_t index) {
  if (index >= items.size()) {
    fail(ErrorCode::kInvalidArgument, "the index is {}, but there are {}", index, items.size());
  }
  return items[index];
}

/// `size` comes as the room in the buffer, and is set to the number of items. A caller who only
/// wants that number gives no buffer.
template <class T>
void fill_buffer(std::span<const T> items, T* buffer, std::size_t& size) {
  const std::size_t room = std::exchange(size, items.size());
  if (buffer == nullptr) {
    return;
  }
  if (room < size) {
    fail(ErrorCode::kInvalidArgument, "the value takes {} bytes, but the buffer has {}",
         size * sizeof(T), room * sizeof(T));
  }
  std::copy(items.begin(), items.end(), buffer);
}

/// As above, with the text's terminator.
inline void fill_buffer(const std::string& text, char* buffer, std::size_t& size) {
  fill_buffer(std::span(text.c_str(), text.size() + 1), buffer, size);
}

std::vector<std::string> texts_of(const char* const* texts, std::size_t count,
                                  std::string_view what);

[[noreturn]] void reject_null_argument(std::size_t index);

template <auto kSlot>
std::size_t index_of() {
  static constexpr OrtApi kLayout{};
  return static_cast<std::size_t>(reinterpret_cast<const char*>(&(kLayout.*kSlot)) -
                                  reinterpret_cast<const char*>(&kLayout)) /
         sizeof(void*);
}

/// The C function for one slot. `Arguments` are what C passes, and `Parameters` what `body` takes.
template <auto kSlot, class Body>
struct Entry;

template <auto kSlot, class Result, class... Parameters>
struct Entry<kSlot, Result (*)(Parameters...)> {
  static inline Result (*body)(Parameters...) = nullptr;

  template <class Return, class... Arguments>
  static Return call(Arguments... arguments) noexcept {
    constexpr bool kReturnsStatus = std::is_same_v<Return, OrtStatus*>;
    constexpr std::index_sequence_for<Parameters...> kPlaces;
    try {
      const std::tuple<Arguments...> given(arguments...);
      if constexpr (!kReturnsStatus) {
        return apply(given, kPlaces);
      } else if constexpr (std::is_void_v<Result>) {
        apply(given, kPlaces);
        return nullptr;
      } else {
        constexpr std::size_t kLast = sizeof...(Arguments) - 1;
        auto& result = *checked(std::get<kLast>(given), kLast);
        result = hand_over(apply(given, kPlaces));
        return nullptr;
      }
    } catch (...) {
      if constexpr (kReturnsStatus) {
        return current_status(index_of<kSlot>());
      } else {
        return Return();
      }
    }
  }

 private:
  template <class Tuple, std::size_t... kPlace>
  static Result apply([[maybe_unused]] const Tuple& given, std::index_sequence<kPlace...> /*all*/) {
    return body(convert<Parameters>(std::get<kPlace>(given), kPlace)...);
  }

  template <class Parameter, class Argument>
  static decltype(auto) convert(const Argument& argument, [[maybe_unused]] std::size_t place) {
    if constexpr (std::is_same_v<Argument, const wchar_t*>) {  // A path, on Windows.
      return std::filesystem::path(checked(argument, place)).string();
    } else if constexpr (std::is_same_v<Parameter, std::string_view>) {
      return std::string_view(checked(argument, place));
    } else if constexpr (std::is_reference_v<Parameter>) {
      return *checked(argument, place);
    } else {
      return argument;
    }
  }

  template <class T>
  static T* checked(T* pointer, std::size_t place) {
    if (pointer == nullptr) {
      reject_null_argument(place);
    }
    return pointer;
  }

  template <class T>
  static T hand_over(T result) {
    return result;
  }
  template <class T>
  static T* hand_over(std::unique_ptr<T> result) {
    return result.release();
  }
};

/// Installs `body` in a slot. It may take only the slot's first few arguments. A pointer may be
/// taken as a reference, and a C string as a string_view; NULL is then an error. If the slot
/// returns a status, what `body` returns goes to the last argument, and what it throws becomes the
/// status. Any other slot returns zero after an error.
template <auto kSlot, class Body>
void define(OrtApi& api, const Body& body) {
  using Function = Entry<kSlot, decltype(+body)>;
  Function::body = +body;
  api.*kSlot = &Function::call;
}

/// For a Release function. NULL is allowed.
template <class Object>
void destroy(Object* object) {
  delete object;
}

/// For functions whose setting cannot matter to samebit. Only their first argument is checked.
template <class Object, auto... kSlot>
void accept(OrtApi& api) {
  (define<kSlot>(api, [](const Object&) {}), ...);
}

}  // namespace samebit::ort
