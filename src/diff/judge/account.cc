#include "diff/judge/account.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "diff/judge/amplifier.h"
#include "diff/judge/search.h"

namespace samebit::diagnose {
namespace {

/// What measuring the effects of single findings may cost.
constexpr std::uint64_t kEffectGigabytes = 16;
/// An effect on the outputs that is rounding.
constexpr double kNoEffect = 1e-5;
/// Once named causes explain this share, the rounding in the rest is no finding of its own.
constexpr double kMostOfIt = 2.0 / 3;

class Accountant {
 public:
  Accountant(const WholeRun& run, std::vector<Finding>& findings)
      : run_(run), findings_(findings), gap_(run.outputs.distance(run.model.plain())) {}

  std::optional<Account> settle() {
    measure_effects();
    if (is_within_tolerance(run_.model.plain())) {
      return std::nullopt;
    }
    std::set<Cause> causes;
    for (const Finding& finding : findings_) {
      causes.insert(finding.cause);
    }
    for (const Cause cause : causes) {
      const double share = share_of(replay([&](const Finding& x) { return x.cause == cause; }));
      for (Finding& finding : findings_) {
        if (finding.cause == cause && !finding.is_estimate && !finding.faults.empty()) {
          finding.share = share;
        }
      }
    }
    const auto is_named = [](const Finding& x) { return x.cause != Cause::kUnexplained; };
    Account account = {share_of(replay(is_named))};
    const Values all = replay([](const Finding&) { return true; });
    if (!all.empty() && !is_within_tolerance(all)) {
      look_at_rest(all, causes, account);
    }
    return std::ranges::any_of(findings_, &Finding::is_estimate) ? std::nullopt
                                                                 : std::optional(account);
  }

 private:
  bool is_within_tolerance(const Values& values) const {
    return all_agree(judge_outputs(run_.model.calculator().graph(), values, run_.outputs.theirs(),
                                   run_.tolerance));
  }

  template <class Test>
  Faults faults_of(const Test& is_wanted) const {
    Faults faults;
    for (const Finding& finding : findings_) {
      if (is_wanted(finding)) {
        faults.add(finding.faults);
      }
    }
    return faults;
  }

  template <class Test>
  Values replay(const Test& is_wanted) const {
    return run_.model.run(faults_of(is_wanted));
  }

  double share_of(const Values& replayed) const {
    return share_removed(gap_, run_.outputs.distance(replayed));
  }

  void measure_effects() {
    const Budget budget(run_.model.calculator(), kEffectGigabytes);
    for (Finding& finding : findings_) {
      if (!finding.faults.empty() && !budget.is_spent()) {
        finding.effect = run_.outputs.between(run_.model.plain(), run_.model.run(finding.faults));
        finding.matters = *finding.effect > std::min(kNoEffect, gap_ / 10);
      }
    }
  }

  /// `all` is the run with all findings replayed, which is still not the other side's.
  void look_at_rest(const Values& all, const std::set<Cause>& causes, Account& account) {
    const double rest = run_.outputs.distance(all);
    std::optional<Finding> amplifier = find_amplifier(
        run_, faults_of([](const Finding&) { return true; }), all, findings_.empty());
    account.rest_is_rounding = amplifier.has_value();
    if (!amplifier || share_of(all) >= kMostOfIt) {
      return;
    }
    // Any small fault stirs up as much noise as rounding does, so its effect proves nothing.
    for (const Cause cause : causes) {
      const double without =
          run_.outputs.distance(replay([&](const Finding& x) { return x.cause != cause; }));
      for (Finding& finding : findings_) {
        if (finding.cause == cause && finding.effect && rest > 0.8 * without) {
          finding.matters = false;
        }
      }
    }
    const double left = 1 - share_of(all);
    amplifier->effect = rest;
    if (amplifier->share || !amplifier->repaired_as) {
      amplifier->share = left * amplifier->share.value_or(1);
    }
    account = {std::min(account.share + left, 1.0)};
    findings_.push_back(std::move(*amplifier));
  }

  const WholeRun& run_;
  std::vector<Finding>& findings_;
  double gap_;
};

}  // namespace

std::optional<Account> account_for(const WholeRun& run, std::vector<Finding>& findings) {
  return Accountant(run, findings).settle();
}

}  // namespace samebit::diagnose
