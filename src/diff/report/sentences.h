// The sentences of a report, which its text and its page share. Names in them are escaped.
#pragma once

#include <string>
#include <vector>

#include "diff/finding.h"

namespace samebit::diagnose {

inline bool is_check(const Diagnosis& diagnosis) {
  return diagnosis.theirs.empty();
}

/// Whether all outputs are known to be within the tolerance, and nothing was found.
bool agrees(const Diagnosis& diagnosis);

/// What has changed for the user, such as which class became which. Empty if the outputs agree.
std::vector<std::string> changes_in(const Diagnosis& diagnosis);

std::string verdict_of(const Diagnosis& diagnosis);

/// What the findings explain together. It may be empty.
std::string account_of(const Diagnosis& diagnosis);

/// The findings that get a full account, in a list for each cause.
std::vector<std::vector<const Finding*>> main_findings(const Diagnosis& diagnosis);

/// On one finding, without its remedy.
std::vector<std::string> evidence_for(const Finding& finding, const Diagnosis& diagnosis);

/// What following the finding's remedy does to the outputs. It may be empty.
std::string promise_of(const Finding& finding);

/// On the other findings, the rounding and each output.
std::vector<std::string> remarks_on(const Diagnosis& diagnosis);

}  // namespace samebit::diagnose
