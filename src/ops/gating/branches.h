// Parts for expansions whose operands have several branches, (..., branch, element). Models may
// also write the two axes as one.
#pragma once

#include "ops/core/expansion.h"

namespace samebit::ops {

/// A view of `value` as (..., branch, element). The node's attribute `num_branches` says into how
/// many the last axis splits, or is 0 if it is split already.
ValueId split_branches(Expansion& parts, ValueId value);

/// A view of `value` whose last axis is split into runs as long as the vector `run`.
ValueId split_into_runs(PartBuilder& parts, ValueId value, ValueId run);

/// A view of `factors` that broadcasts to `branches`. There may be one for each branch or for each
/// element, with or without the last two axes merged. `name` is the input's, for messages.
ValueId fit_to_branches(PartBuilder& parts, ValueId factors, ValueId branches,
                        std::string_view name);

/// A view of a norm's weights that broadcasts to `branches`. The branches may share them.
ValueId fit_norm_weights(PartBuilder& parts, ValueId weights, ValueId branches);

ValueId reshape_like(PartBuilder& parts, ValueId value, ValueId like);
ValueId add_axis(PartBuilder& parts, ValueId value, std::int64_t axis);
ValueId sum_along(PartBuilder& parts, ValueId value, std::int64_t axis, bool keeps_axis);

/// RMSNormalization along the last axis, with the node's attribute `epsilon`.
ValueId normalise_runs(Expansion& parts, ValueId value, ValueId weights);

}  // namespace samebit::ops
