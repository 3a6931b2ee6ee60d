// What JavaScript can ask of the module. src/protocol.ts has each call's request and reply.
#pragma once

#include <string_view>

#include "values.h"

namespace samebit::js {

/// Files that a request names lie in the current folder of Emscripten's file system in memory.
Json answer(std::string_view call, const Json& request, Parcel& parcel);

}  // namespace samebit::js
