// Decodes ONNX's GraphProto, with its nodes, attributes, declared types and subgraphs.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "formats/model/tensor_proto.h"
#include "formats/model/wire.h"
#include "graph/graph.h"

namespace samebit::formats {

/// The default domain is written as "" or "ai.onnx". This gives "" for both.
std::string canonical_domain(std::string domain);

/// Versions by canonical domain.
using Opsets = std::map<std::string, std::int64_t>;

/// Of two versions of one domain, the higher counts.
void import_opset(std::string domain, std::int64_t version, Opsets& opsets);

/// The imports that a model or a function lists in its field `number`.
Opsets parse_opsets(const wire::Message& proto, std::uint32_t number);

/// The graph of a ModelProto that imports `opsets`, with the model's functions inlined.
Graph parse_graph(const wire::Message& model, const Opsets& opsets, TensorStorage& storage);

}  // namespace samebit::formats
