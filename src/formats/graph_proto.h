// Decodes ONNX's GraphProto, with its nodes, attributes, declared types and subgraphs.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "formats/tensor_proto.h"
#include "formats/wire.h"
#include "graph/graph.h"

namespace samebit::formats {

/// The default domain has two spellings; this gives "" for both.
std::string canonical_domain(std::string domain);

/// `opsets` holds the model's imports, by canonical domain.
Graph parse_graph(const wire::Message& proto, const std::map<std::string, std::int64_t>& opsets,
                  TensorStorage& storage);

}  // namespace samebit::formats
