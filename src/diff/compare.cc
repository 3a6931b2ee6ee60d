#include "diff/compare.h"

#include <cmath>
#include <limits>

#include "base/format.h"
#include "base/memory.h"
#include "diff/gap.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

/// How far apart two elements are, if they do not agree.
std::optional<double> disagreement(const Tensor& actual, const Tensor& expected, std::int64_t index,
                                   Tolerance tolerance) {
  if (same_element(actual, expected, index)) {
    return std::nullopt;
  }
  if (actual.type() == ElementType::kString) {
    return 1;
  }
  const double got = formats::number_at(actual, index);
  const double wanted = formats::number_at(expected, index);
  if (std::isnan(got) && std::isnan(wanted)) {
    return std::nullopt;
  }
  if (!std::isfinite(got) || !std::isfinite(wanted)) {
    return std::numeric_limits<double>::infinity();
  }
  const double distance = std::abs(got - wanted);
  const bool is_close = distance <= tolerance.absolute + tolerance.relative * std::abs(wanted);
  return formats::is_float(actual.type()) && is_close ? std::nullopt : std::optional(distance);
}

std::optional<std::string> compare_elements(const Tensor& actual, const Tensor& expected,
                                            Tolerance tolerance) {
  std::int64_t count = 0;
  std::int64_t worst = 0;
  double worst_distance = -1;
  for (std::int64_t index = 0; index < actual.size(); ++index) {
    if (const std::optional<double> distance = disagreement(actual, expected, index, tolerance)) {
      ++count;
      if (*distance > worst_distance) {
        worst = index;
        worst_distance = *distance;
      }
    }
  }
  if (count == 0) {
    return std::nullopt;
  }
  const std::string limit =
      message(" beyond atol {} and rtol {}", tolerance.absolute, tolerance.relative);
  return message("{} of {} elements differ{}; the worst, at {}, is {} instead of {}", count,
                 actual.size(), formats::is_float(actual.type()) ? limit : "",
                 formats::coordinates_of(worst, actual.shape()),
                 formats::quoted_text_at(actual, worst), formats::quoted_text_at(expected, worst));
}

std::optional<std::string> in_part(std::string_view part, std::optional<std::string> difference) {
  return difference ? std::optional(message("{}: {}", part, *difference)) : std::nullopt;
}

}  // namespace

std::optional<std::string> find_difference(const Value& actual, const Value& expected,
                                           Tolerance tolerance) {
  // to_string() gives the kind of value, and its type and shape or its length.
  if (to_string(actual) != to_string(expected)) {
    return message("it is {} instead of {}", actual, expected);
  }
  if (actual.is_tensor()) {
    return compare_elements(formats::split_complex(aligned(actual.tensor())),
                            formats::split_complex(aligned(expected.tensor())), tolerance);
  }
  if (actual.is_map() && actual.map().keys.size() > 0) {
    const auto keys = in_part("keys", find_difference(actual.map().keys, expected.map().keys, {}));
    return keys ? keys
                : in_part("values",
                          find_difference(actual.map().values, expected.map().values, tolerance));
  }
  for (std::size_t index = 0; actual.is_sequence() && index < actual.sequence().size(); ++index) {
    if (auto item =
            find_difference(actual.sequence()[index], expected.sequence()[index], tolerance)) {
      return in_part(message("item {}", index), item);
    }
  }
  return std::nullopt;
}

}  // namespace samebit::diagnose
