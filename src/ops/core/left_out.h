// The operators of ONNX that samebit leaves out on purpose. They are not in the registry, so
// whatever lists unsupported operators lists them too.
#pragma once

#include <span>
#include <string>

namespace samebit::ops {

/// Text to append to an error about unsupported operators: for each of `names` that is left out on
/// purpose, a line with the reason and the remedy. Empty if there is none.
std::string explain_left_out(std::span<const std::string> names);

}  // namespace samebit::ops
