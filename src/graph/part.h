// Lowering may spell one node out as several. Messages about such a part name the model's node.
#pragma once

#include <string>

#include "graph/graph.h"

namespace samebit {

/// Records where a part came from. Its operator must be constructed first, since the record is an
/// attribute that no operator knows.
void mark_as_part(Node& part, const Node& whole);

/// The qualified_op_type() of the model's node that this one is, or is a part of.
std::string source_op_type(const Node& node);

}  // namespace samebit
