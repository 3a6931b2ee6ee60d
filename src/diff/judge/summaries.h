// Judges a trace that has only a fingerprint and some statistics of each tensor.
#pragma once

#include "diff/judge/judge.h"

namespace samebit::diagnose {

/// A node is judged while its inputs are known to be the other side's, but for rounding.
Verdict judge_summaries(const Comparison& comparison, const Recording& ours,
                        const Recording& theirs);

}  // namespace samebit::diagnose
