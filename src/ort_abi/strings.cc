// The elements of string tensors. Text that is read out has no zero at its end.
#include <algorithm>

#include "ort_abi/value.h"

namespace samebit::ort {
namespace {

std::span<std::string> strings_of(const OrtValue& value) {
  if (value.type != Type::tensor(ElementType::kString)) {
    fail(ErrorCode::kInvalidArgument, "expected a tensor of strings, but got {}", value.type);
  }
  return stored_tensor(value).elements<std::string>();
}

std::string& string_at(const OrtValue& value, std::size_t index) {
  const std::span strings = strings_of(value);
  if (index >= strings.size()) {
    fail(ErrorCode::kInvalidArgument, "there is no string {} among {}", index, strings.size());
  }
  return strings[index];
}

void expect_count(std::span<const std::string> strings, std::size_t count, std::string_view what) {
  if (count != strings.size()) {
    fail(ErrorCode::kInvalidArgument, "the tensor has {} strings, but there are {} {}",
         strings.size(), count, what);
  }
}

char* buffer_for(std::size_t size, void* buffer, std::size_t room) {
  if (room < size) {
    fail(ErrorCode::kInvalidArgument, "the text takes {} bytes, but the buffer has {}", size, room);
  }
  return array_of(static_cast<char*>(buffer), size, "the buffer").data();
}

std::size_t total_length(const OrtValue& value) {
  std::size_t length = 0;
  for (const std::string& text : strings_of(value)) {
    length += text.size();
  }
  return length;
}

void fill_all(OrtValue& value, const char* const* texts, std::size_t count) {
  expect_count(strings_of(value), count, "given");
  std::ranges::move(texts_of(texts, count, "s"), strings_of(value).begin());
}

void read_all(const OrtValue& value, void* buffer, std::size_t room, std::size_t* offsets,
              std::size_t count) {
  const std::span strings = strings_of(value);
  expect_count(strings, count, "offsets");
  const std::span starts = array_of(offsets, count, "offsets");
  char* const start = buffer_for(total_length(value), buffer, room);
  char* next = start;
  for (std::size_t index = 0; index < count; ++index) {
    starts[index] = static_cast<std::size_t>(next - start);
    next = std::ranges::copy(strings[index], next).out;
  }
}

void read_one(const OrtValue& value, std::size_t room, std::size_t index, void* buffer) {
  const std::string& text = string_at(value, index);
  std::ranges::copy(text, buffer_for(text.size(), buffer, room));
}

char* resize_one(OrtValue& value, std::size_t index, std::size_t length) {
  std::string& text = string_at(value, index);
  text.resize(length);
  return text.data();
}

}  // namespace

void install_strings(OrtApi& api) {
  define<&OrtApi::FillStringTensor>(api, fill_all);
  define<&OrtApi::FillStringTensorElement>(
      api, [](OrtValue& value, std::string_view text, std::size_t index) {
        string_at(value, index) = text;
      });
  define<&OrtApi::GetResizedStringTensorElementBuffer>(api, resize_one);
  define<&OrtApi::GetStringTensorDataLength>(api, total_length);
  define<&OrtApi::GetStringTensorContent>(api, read_all);
  define<&OrtApi::GetStringTensorElementLength>(
      api, [](const OrtValue& value, std::size_t index) { return string_at(value, index).size(); });
  define<&OrtApi::GetStringTensorElement>(api, read_one);
}

}  // namespace samebit::ort
