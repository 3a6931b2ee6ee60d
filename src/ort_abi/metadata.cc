// What a session says about its model: its inputs and outputs, and its metadata.
#include <algorithm>

#include "ort_abi/allocator.h"
#include "ort_abi/session.h"
#include "ort_abi/type_info.h"

struct OrtModelMetadata : samebit::ModelMetadata {};

namespace samebit::ort {
namespace {

/// The queries on one of a model's lists: its inputs, outputs or overridable initializers.
template <auto kList>
struct Declared {
  static std::size_t count(const OrtSession& session) {
    return (session.model->session().*kList)().size();
  }

  static char* name(const OrtSession& session, std::size_t index, OrtAllocator& allocator) {
    return copy_text(at(session, index).name, allocator);
  }

  static std::unique_ptr<OrtTypeInfo> type(const OrtSession& session, std::size_t index) {
    const ValueInfo value = session.model->with_sizes(at(session, index));
    return describe(value.type, value.shape);
  }

  static void memory(const OrtSession& session, const OrtMemoryInfo** places, std::size_t room) {
    if (room != count(session)) {
      fail(ErrorCode::kInvalidArgument, "there are {} values, but room for {}", count(session),
           room);
    }
    std::ranges::fill(array_of(places, room, "the array"), &cpu_memory());
  }

 private:
  static const ValueInfo& at(const OrtSession& session, std::size_t index) {
    return checked_item((session.model->session().*kList)(), index);
  }
};

template <auto kField>
char* copy_field(const OrtModelMetadata& metadata, OrtAllocator& allocator) {
  return copy_text(metadata.*kField, allocator);
}

/// Null if there is no such key.
char* look_up(const OrtModelMetadata& metadata, OrtAllocator& allocator, std::string_view key) {
  const auto entry = metadata.properties.find(std::string(key));
  return entry == metadata.properties.end() ? nullptr : copy_text(entry->second, allocator);
}

void list_keys(const OrtModelMetadata& metadata, OrtAllocator& allocator, char**& keys,
               std::int64_t& count) {
  std::vector<std::string> names;
  for (const auto& [key, text] : metadata.properties) {
    names.push_back(key);
  }
  keys = copy_texts(names, allocator);
  count = std::ssize(names);
}

void install_declarations(OrtApi& api) {
  using Inputs = Declared<&Session::inputs>;
  define<&OrtApi::SessionGetInputCount>(api, Inputs::count);
  define<&OrtApi::SessionGetInputName>(api, Inputs::name);
  define<&OrtApi::SessionGetInputTypeInfo>(api, Inputs::type);
  define<&OrtApi::SessionGetMemoryInfoForInputs>(api, Inputs::memory);
  using Outputs = Declared<&Session::outputs>;
  define<&OrtApi::SessionGetOutputCount>(api, Outputs::count);
  define<&OrtApi::SessionGetOutputName>(api, Outputs::name);
  define<&OrtApi::SessionGetOutputTypeInfo>(api, Outputs::type);
  define<&OrtApi::SessionGetMemoryInfoForOutputs>(api, Outputs::memory);
  using Optional = Declared<&Session::optional_inputs>;
  define<&OrtApi::SessionGetOverridableInitializerCount>(api, Optional::count);
  define<&OrtApi::SessionGetOverridableInitializerName>(api, Optional::name);
  define<&OrtApi::SessionGetOverridableInitializerTypeInfo>(api, Optional::type);
}

}  // namespace

void install_metadata(OrtApi& api) {
  install_declarations(api);
  define<&OrtApi::SessionGetModelMetadata>(api, [](const OrtSession& session) {
    return std::make_unique<OrtModelMetadata>(session.model->session().metadata());
  });
  define<&OrtApi::ReleaseModelMetadata>(api, destroy<OrtModelMetadata>);
  define<&OrtApi::ModelMetadataGetProducerName>(api, copy_field<&ModelMetadata::producer_name>);
  define<&OrtApi::ModelMetadataGetGraphName>(api, copy_field<&ModelMetadata::graph_name>);
  define<&OrtApi::ModelMetadataGetDomain>(api, copy_field<&ModelMetadata::domain>);
  define<&OrtApi::ModelMetadataGetDescription>(api, copy_field<&ModelMetadata::description>);
  define<&OrtApi::ModelMetadataGetGraphDescription>(api,
                                                    copy_field<&ModelMetadata::graph_description>);
  define<&OrtApi::ModelMetadataGetVersion>(
      api, [](const OrtModelMetadata& metadata) { return metadata.model_version; });
  define<&OrtApi::ModelMetadataLookupCustomMetadataMap>(api, look_up);
  define<&OrtApi::ModelMetadataGetCustomMetadataMapKeys>(api, list_keys);
}

}  // namespace samebit::ort
