#include "cli/presentation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/format.h"
#include "formats/data/json.h"
#include "formats/data/json_value.h"
#include "formats/elements.h"

namespace samebit::cli {
namespace {

using formats::Json;

constexpr std::int64_t kMostShownInFull = 100;
constexpr std::int64_t kFirstShown = 6;

/// A dimension of 0 must not let the others ask for any number of empty lists.
bool is_small(const Tensor& tensor) {
  Shape lists = tensor.shape();
  std::ranges::replace(lists, 0, 1);
  return lists.element_count() <= kMostShownInFull;
}

/// Statistics of the elements that are not NaN. `least` and `greatest` are indices, not values.
struct Statistics {
  std::int64_t least = 0;
  std::int64_t greatest = 0;
  double mean = 0;
  std::int64_t nans = 0;
};

bool is_less(const Tensor& tensor, std::int64_t first, std::int64_t second) {
  if (tensor.type() == ElementType::kInt64) {
    return tensor.elements<std::int64_t>()[first] < tensor.elements<std::int64_t>()[second];
  }
  if (tensor.type() == ElementType::kUInt64) {
    return tensor.elements<std::uint64_t>()[first] < tensor.elements<std::uint64_t>()[second];
  }
  return formats::number_at(tensor, first) < formats::number_at(tensor, second);
}

std::optional<Statistics> measure(const Tensor& tensor) {
  if (tensor.type() == ElementType::kString || tensor.size() == 0) {
    return std::nullopt;
  }
  Statistics statistics;
  double sum = 0;
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    const double value = formats::number_at(tensor, index);
    if (std::isnan(value)) {
      ++statistics.nans;
      continue;
    }
    const bool is_first = statistics.nans == index;
    if (is_first || is_less(tensor, index, statistics.least)) {
      statistics.least = index;
    }
    if (is_first || is_less(tensor, statistics.greatest, index)) {
      statistics.greatest = index;
    }
    sum += value;
  }
  const double mean = sum / static_cast<double>(tensor.size() - statistics.nans);
  // The sign of a NaN differs between CPUs, and would be printed.
  statistics.mean = std::isnan(mean) ? std::abs(mean) : mean;
  return statistics;
}

/// One line for each innermost list.
std::string show_lists(const Tensor& tensor, std::size_t axis, const std::string& indent,
                       std::int64_t& next) {
  if (axis == tensor.rank()) {
    return formats::quoted_text_at(tensor, next++);
  }
  std::vector<std::string> items;
  for (std::int64_t index = 0; index < tensor.shape()[axis]; ++index) {
    items.push_back(show_lists(tensor, axis + 1, indent + " ", next));
  }
  return "[" + join(items, axis + 1 == tensor.rank() ? ", " : ",\n " + indent) + "]";
}

std::string show_tensor(const Tensor& tensor, const std::string& indent) {
  std::int64_t next = 0;
  if (is_small(tensor)) {
    return indent + show_lists(tensor, 0, indent, next) + "\n";
  }
  std::string text;
  for (; next < std::min(kFirstShown, tensor.size()); ++next) {
    text += formats::quoted_text_at(tensor, next) + ", ";
  }
  text = text.empty() ? "" : message("{}{}...\n", indent, text);
  if (const std::optional<Statistics> statistics = measure(tensor)) {
    const auto extreme = [&](std::int64_t index) {
      return message("{} at {}", formats::quoted_text_at(tensor, index),
                     formats::coordinates_of(index, tensor.shape()));
    };
    text += message("{}min {}, max {}, mean {:.6g}{}\n", indent, extreme(statistics->least),
                    extreme(statistics->greatest), statistics->mean,
                    statistics->nans == 0 ? "" : message(", {} NaN", statistics->nans));
  }
  return text;
}

std::string show(const std::string& label, const Value& value, const std::string& indent) {
  std::string text = message("{}{}: {}\n", indent, label, value);
  const std::string inner = indent + "  ";
  if (value.is_tensor()) {
    text += show_tensor(formats::split_complex(value.tensor()), inner);
  } else if (value.is_map()) {
    text += show("keys", value.map().keys, inner) + show("values", value.map().values, inner);
  } else if (value.is_sequence()) {
    const Value::Sequence& items = value.sequence();
    const std::int64_t shown = std::min<std::int64_t>(std::ssize(items), kFirstShown);
    for (std::int64_t index = 0; index < shown; ++index) {
      text += show(std::to_string(index), items[index], inner);
    }
    text += shown < std::ssize(items) ? inner + "...\n" : "";
  }
  return text;
}

void add_tensor(const Tensor& tensor, Json& json) {
  json["type"] = name_of(tensor.type());
  json["shape"] = tensor.shape();
  if (is_small(tensor)) {
    json["values"] = formats::tensor_to_json(tensor);
  }
  const Tensor parts = formats::split_complex(tensor);
  if (const std::optional<Statistics> statistics = measure(parts)) {
    json["min"] = formats::element_to_json(parts, statistics->least);
    json["max"] = formats::element_to_json(parts, statistics->greatest);
    json["mean"] = statistics->mean;
    json["nans"] = statistics->nans;
  }
}

Json describe(const Value& value, Json json = Json::object()) {
  if (value.is_tensor()) {
    add_tensor(value.tensor(), json);
  } else if (value.is_map()) {
    json["type"] = "map";
    json["keys"] = describe(value.map().keys);
    json["values"] = describe(value.map().values);
  } else if (value.is_sequence()) {
    json["type"] = "sequence";
    Json& items = json["items"] = Json::array();
    for (const Value& item : value.sequence()) {
      items.push_back(describe(item));
    }
  } else {
    json["type"] = "none";
  }
  return json;
}

}  // namespace

std::string show_value(const NamedValue& named) {
  return show(escaped(named.name), named.value, "");
}

Json value_to_json(const NamedValue& named) {
  return describe(named.value, Json::object({{"name", named.name}}));
}

std::string show_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB"};
  std::string text = show_count(bytes, "byte");
  auto amount = static_cast<double>(bytes);
  for (const char* unit : kUnits) {
    if (amount >= 1024) {
      amount /= 1024;
      text = message("{:.1f} {}", amount, unit);
    }
  }
  return text;
}

std::string show_table(const std::vector<Row>& rows, std::size_t numeric_columns) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += column < numeric_columns ? message("  {:>{}}", row[column], widths[column])
                                       : message("  {:<{}}", row[column], widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace samebit::cli
