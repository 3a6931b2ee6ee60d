// ONNX Runtime's .ort format: a FlatBuffer that holds a graph as its optimiser left it.
#pragma once

#include <string_view>

#include "formats/source.h"
#include "graph/model.h"

namespace samebit::formats {

bool is_ort_model(std::string_view bytes);

/// Weights point into the bytes.
Model parse_ort_model(const SharedBytes& bytes);

}  // namespace samebit::formats
