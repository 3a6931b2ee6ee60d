// Decodes .pb files: a TensorProto, SequenceProto, OptionalProto or MapProto. The bytes do not say
// which, so the caller gives the type that the model declares.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "formats/source.h"
#include "samebit/value.h"

namespace samebit::formats {

/// An unknown type reads as a tensor. Tensors come out aligned. External data is looked for in
/// `folder`.
Value parse_value(const SharedBytes& bytes, const Type& type, const std::filesystem::path& folder);

/// The name that the bytes hold if read as `type`. Empty if there is none.
std::string parse_value_name(std::string_view bytes, const Type& type);

}  // namespace samebit::formats
