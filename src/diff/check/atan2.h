// ONNX has no atan2, so exporters write Atan(y / x), and where x < 0 add π if y > 0 or else
// subtract it. At y = 0 that gives -π, where atan2 gives +π. A spectrum's first and last bins have
// such a y.
#pragma once

#include <optional>

#include "diff/causes/cause.h"
#include "diff/check/editor.h"

namespace samebit::diagnose {

struct Atan2 {
  /// The Div, the Atan, and the Where that reads `y > 0`.
  const Node* slope;
  const Node* angle;
  const Node* choice;
};

/// Absent unless the site is that `y > 0`.
std::optional<Atan2> find_atan2(const Site& site);

/// Makes the model go on as its repaired copy would from the x and y of `run`, if that has them.
std::optional<Faults> replay_atan2_repair(const Site& site, const Values& run,
                                          const Calculator& calculator);

void repair_atan2(const Site& site, Editor& editor);

}  // namespace samebit::diagnose
