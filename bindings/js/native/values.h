// Values, as they pass to and from JavaScript. src/protocol.ts describes their JSON.
#pragma once

#include <vector>

#include "formats/data/json_type.h"
#include "samebit/value.h"

namespace samebit::js {

using formats::Json;

/// The result may point into the request's bytes, which last until the call ends.
Value value_from(const Json& json);
std::vector<NamedValue> named_values_from(const Json& json);

/// Describes values, and keeps their elements alive until JavaScript has copied them.
class Parcel {
 public:
  Json add(const Value& value);
  Json add(const std::vector<NamedValue>& values);

 private:
  Json add_tensor(const Tensor& tensor);

  std::vector<Tensor> held_;
};

}  // namespace samebit::js
