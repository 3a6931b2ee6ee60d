// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "samebit/tensor.h"

namespace samebit::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads either byte order and either axis order into an aligned tensor, and refuses pickles.
/// NumPy saves types that it lacks, such as bfloat16, as untyped bytes: those are read as
/// `expected` if that is such a type. No other element is ever converted.
Tensor parse_npy(const SharedBytes& bytes, ElementType expected = ElementType::kUndefined);

/// The file's bytes, in pieces, so that the elements need no copy.
std::vector<SharedBytes> serialize_npy(const Tensor& tensor);

}  // namespace samebit::formats
