// Weights that a caller gives with the options, in place of a model's own.
#include "ort_abi/options.h"
#include "ort_abi/value.h"

namespace samebit::ort {
namespace {

/// A copy, since the caller may free its memory as soon as the session is made.
Tensor copy_of(const OrtValue& value) {
  stored_tensor(value);
  return unwrap(value).tensor().clone();
}

void add_external_initializers(OrtSessionOptions& options, const char* const* names,
                               const OrtValue* const* values, std::size_t count) {
  formats::Supplies supplies = options.supplies;
  const OrtValue* const* value = array_of(values, count, "initializers").data();
  for (const std::string& name : texts_of(names, count, "initializer_names")) {
    supplies.add_initializer(name, copy_of(required(*value++, quote(name))), true);
  }
  options.supplies = std::move(supplies);
}

void add_files(OrtSessionOptions& options, const ORTCHAR_T* const* names, char* const* buffers,
               const std::size_t* sizes, std::size_t count) {
  formats::Supplies supplies = options.supplies;
  for (std::size_t index = 0; index < count; ++index) {
    const std::span bytes =
        array_of(array_of(buffers, count, "the list of buffers")[index],
                 array_of(sizes, count, "the list of lengths")[index], "a buffer");
    supplies.add_file(&required(array_of(names, count, "the list of names")[index], "a name"),
                      formats::copy_as_file({bytes.data(), bytes.size()}));
  }
  options.supplies = std::move(supplies);
}

}  // namespace

void install_supplies(OrtApi& api) {
  define<&OrtApi::AddInitializer>(
      api, [](OrtSessionOptions& options, std::string_view name, const OrtValue& value) {
        options.supplies.add_initializer(std::string(name), copy_of(value), false);
      });
  define<&OrtApi::AddExternalInitializers>(api, add_external_initializers);
  define<&OrtApi::AddExternalInitializersFromFilesInMemory>(api, add_files);
}

}  // namespace samebit::ort
