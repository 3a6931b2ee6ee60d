// Writes models, tensors and test cases in ONNX's formats.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "graph/model.h"

namespace samebit::formats {

std::string serialize_tensor(const std::string& name, const Tensor& tensor);

/// A TensorProto, SequenceProto, MapProto or OptionalProto, as parse_value() reads it for `type`.
std::string serialize_value(const std::string& name, const Value& value, const Type& type);

/// A ModelProto, with functions inlined and weights inside. Throws beyond protobuf's 2 GiB.
std::string serialize_model(const Model& model);

/// Whether the model's weights leave room in one file.
bool fits_one_file(const Model& model);

/// Writes the model. Unless it fits one file, its weights go beside it, with ".data" after its
/// name.
void write_model(const std::filesystem::path& path, const Model& model);

/// Makes the folder, with model.onnx and one data set. The values must be tensors.
void write_test_case(const std::filesystem::path& folder, const Model& model,
                     std::span<const NamedValue> inputs, std::span<const NamedValue> outputs);

}  // namespace samebit::formats
