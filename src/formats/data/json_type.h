// Names the type of json.h, for headers that only pass it on.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace samebit::formats {

template <class T, class Condition = void>
struct JsonConversion;

using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, JsonConversion>;

}  // namespace samebit::formats
