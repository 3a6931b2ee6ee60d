#include "formats/model/onnx.h"

#include "base/file.h"
#include "base/output_file.h"
#include "formats/model/graph_proto.h"
#include "formats/model/ort_model.h"
#include "formats/model/schema.h"

namespace samebit::formats {
namespace {

/// Before this version of the format, every model used opset 1 and imported none.
constexpr std::int64_t kFirstIrWithImports = 3;

ModelMetadata parse_metadata(const wire::Message& proto) {
  const wire::Message graph = proto.message(schema::model::kGraph);
  ModelMetadata metadata = {
      .ir_version = proto.integer(schema::model::kIrVersion),
      .model_version = proto.integer(schema::model::kModelVersion),
      .producer_name = proto.text(schema::model::kProducerName),
      .producer_version = proto.text(schema::model::kProducerVersion),
      .domain = proto.text(schema::model::kDomain),
      .description = proto.text(schema::model::kDescription),
      .graph_name = graph.text(schema::graph::kName),
      .graph_description = graph.text(schema::graph::kDescription),
      .opsets = parse_opsets(proto, schema::model::kOpsetImport),
  };
  for (const wire::Field& field : proto.fields(schema::model::kProperty)) {
    metadata.properties[field.message().text(schema::property::kKey)] =
        field.message().text(schema::property::kValue);
  }
  if (!proto.has(schema::model::kGraph)) {
    fail(ErrorCode::kMalformedFile, "it is truncated, or not an ONNX model: it holds no graph");
  }
  if (metadata.opsets.empty()) {
    if (metadata.ir_version >= kFirstIrWithImports) {
      fail(ErrorCode::kMalformedFile, "it is truncated or incomplete: it imports no opset");
    }
    metadata.opsets[""] = 1;
  }
  return metadata;
}

/// Field 2 is an integer, the element type, in a TensorProto, and a string in a ModelProto.
bool is_tensor_proto(std::string_view bytes) {
  try {
    const std::int64_t type = wire::Message(bytes).integer(schema::tensor::kElementType);
    return type > 0 && type < kElementTypeCount;
  } catch (const Error&) {
    return false;
  }
}

/// `subject` names the bytes in messages.
Model parse(TensorStorage storage, const std::string& subject) {
  const std::string_view bytes = storage.bytes.view;
  if (is_ort_model(bytes)) {
    return within("cannot load " + subject, [&] {
      Model model = parse_ort_model(storage.bytes);
      for (GraphValue& value : model.graph.values) {
        if (const std::optional<Tensor> own = value.constant) {
          value.constant =
              within(quote(value.name), [&] {
                return storage.supplies.find_initializer(value.name, own->type(), own->shape());
              }).value_or(*own);
        }
      }
      storage.supplies.expect_used_by(model.graph);
      return model;
    });
  }
  try {
    const wire::Message proto(bytes);
    Model model = {.metadata = parse_metadata(proto)};
    model.graph = parse_graph(proto, model.metadata.opsets, storage);
    storage.supplies.expect_used_by(model.graph);
    model.data_files = storage.external.files();
    return model;
  } catch (const Error& error) {
    const std::optional<std::string> kind =
        is_tensor_proto(bytes) ? "a tensor, such as an input or an output of a test case"
                               : identify_stray_file(bytes);
    if (kind && error.code() == ErrorCode::kMalformedFile) {
      fail(error.code(), "{} is not an ONNX model: it is {}", subject, *kind);
    }
    fail(error.code(), "cannot load {}: {}", subject, error.what());
  }
}

FileAccess access_for(bool copies_files) {
  return copies_files ? FileAccess::kCopy : FileAccess::kMap;
}

}  // namespace

Model read_model(const std::filesystem::path& path, bool copies_files, const Supplies& supplies) {
  const FileAccess access = access_for(copies_files);
  Model model = parse({read_file(path, access), ExternalData(path.parent_path(), access), supplies},
                      quote(path.string()));
  model.path = path.string();
  return model;
}

Model parse_model(std::span<const std::byte> bytes, const std::filesystem::path& data_folder,
                  bool copies_files, const Supplies& supplies) {
  return parse_model(copy_as_file({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
                     data_folder, copies_files, supplies);
}

Model parse_model(const SharedBytes& bytes, const std::filesystem::path& data_folder,
                  bool copies_files, const Supplies& supplies) {
  return parse(
      {bytes,
       data_folder.empty() ? ExternalData() : ExternalData(data_folder, access_for(copies_files)),
       supplies},
      "the given buffer");
}

void save_model(std::string_view bytes, const std::filesystem::path& path,
                const Supplies& supplies) {
  within(message("cannot save the model as {}", quote(path.string())), [&] {
    parse({{bytes}, ExternalData(path.parent_path(), FileAccess::kMap), supplies}, "it from there");
  });
  write_file(path, bytes);
}

}  // namespace samebit::formats
