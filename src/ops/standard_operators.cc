#include "ops/standard_operators.h"

namespace samebit::ops {

Registry standard_operators() {
  Registry registry;
  // The build lists every `void register_x(Registry& registry)` that this folder's files define.
#define SAMEBIT_CALL(function) \
  void function(Registry&);    \
  function(registry);
#include "registrations.inc"
#undef SAMEBIT_CALL
  return registry;
}

}  // namespace samebit::ops
