#include "base/limits.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/fork.h"
#include "base/format.h"
#include "base/parse.h"
#include "base/system.h"

namespace samebit {
namespace {

/// Sums of a few such values cannot overflow.
constexpr std::uint64_t kVast = std::uint64_t{1} << 60U;
constexpr std::uint64_t kGibibyte = std::uint64_t{1} << 30U;

struct LimitRule {
  std::string_view name;
  std::uint64_t usual;
  std::uint64_t highest;
};

constexpr std::uint64_t kMostElements =
    std::min<std::uint64_t>(std::uint64_t{1} << 56U, PTRDIFF_MAX);

#ifdef __EMSCRIPTEN__
constexpr std::string_view kWhereToChange = " of env.samebit.limits";
#else
constexpr std::string_view kWhereToChange = ", which SAMEBIT_LIMITS can raise";
#endif

/// In the order of Limit. The ceilings of the depths keep recursion within a thread's stack. That
/// of `elements` leaves room for any element size, so that byte counts and strides fit 64 bits.
constexpr auto kLimitRules = std::to_array<LimitRule>({
    {"memory", kVast, kVast},
    {"elements", std::min(std::uint64_t{1} << 40U, kMostElements), kMostElements},
    {"rank", 64, 1024},
    {"text_bytes", kGibibyte / 4, kVast},
    {"graph_depth", 64, 512},
    {"function_nodes", 150'000, 2 * kGibibyte - 1},
    {"function_bytes", kGibibyte, kVast},
    {"json_depth", 128, 2048},
    {"expanded_bytes", 4 * kGibibyte, kVast},
    {"regex_size", 100'000, kGibibyte},
    {"regex_work", 50'000'000, kVast},
    {"load_ms", 0, std::uint64_t{1} << 40U},
    {"run_ms", 0, std::uint64_t{1} << 40U},
});

std::size_t place_of_limit(std::string_view name, std::uint64_t value) {
  const auto rule = std::ranges::find(kLimitRules, name, &LimitRule::name);
  if (rule == kLimitRules.end()) {
    std::vector<std::string> names;
    for (const LimitRule& known : kLimitRules) {
      names.emplace_back(known.name);
    }
    fail(ErrorCode::kInvalidArgument, "there is no limit {}; the limits are {}", quote(name),
         join(names));
  }
  if (value > rule->highest) {
    fail(ErrorCode::kInvalidArgument, "the limit {} can be at most {}", name, rule->highest);
  }
  return rule - kLimitRules.begin();
}

std::uint64_t parse_amount(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  const std::size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const unsigned shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  const auto number =
      parse_number<std::uint64_t>(text.substr(0, text.size() - (shift == 0 ? 0 : 1)));
  if (!number || *number > kVast >> shift) {
    fail(ErrorCode::kInvalidArgument, "{} is not an amount such as 500, 64K or 2G", quote(text));
  }
  return *number << shift;
}

struct LimitValues : std::array<std::atomic<std::uint64_t>, kLimitRules.size()> {
  LimitValues() {
    for (std::size_t place = 0; place < size(); ++place) {
      at(place) = kLimitRules[place].usual;
    }
    at(static_cast<std::size_t>(Limit::kMemory)) = available_memory();
    try {
      for (const auto& [name, value] :
           parse_limits(environment_variable("SAMEBIT_LIMITS").value_or(""))) {
        at(place_of_limit(name, value)) = value;
      }
    } catch (const Error& error) {
      fail(error.code(), "SAMEBIT_LIMITS: {}", error.what());
    }
  }
};

LimitValues& limit_values() {
  return made_once([] { return LimitValues(); });
}

}  // namespace

std::uint64_t limit(Limit which) {
  return limit_values()[static_cast<std::size_t>(which)].load(std::memory_order_relaxed);
}

std::string to_string(Limit which) {
  return message("the limit {}={}{}", kLimitRules[static_cast<std::size_t>(which)].name,
                 limit(which), kWhereToChange);
}

void exceed(Limit which, std::string_view fact) {
  fail(ErrorCode::kLimitExceeded, "{}, past {}", fact, to_string(which));
}

void expect_rank(std::size_t rank) {
  if (rank > limit(Limit::kRank)) {
    exceed(Limit::kRank, message("a tensor has rank {}", rank));
  }
}

std::vector<std::pair<std::string, std::uint64_t>> parse_limits(std::string_view text) {
  std::vector<std::pair<std::string, std::uint64_t>> settings;
  while (!text.empty()) {
    const std::string_view setting = text.substr(0, text.find(','));
    text.remove_prefix(std::min(setting.size() + 1, text.size()));
    const std::size_t mark = setting.find('=');
    if (mark == std::string_view::npos) {
      fail(ErrorCode::kInvalidArgument, "{} is not of the form NAME=N", quote(setting));
    }
    settings.emplace_back(setting.substr(0, mark), parse_amount(setting.substr(mark + 1)));
  }
  return settings;
}

std::map<std::string, std::uint64_t> limits() {
  std::map<std::string, std::uint64_t> values;
  for (std::size_t place = 0; place < kLimitRules.size(); ++place) {
    values.emplace(kLimitRules[place].name, limit_values()[place]);
  }
  return values;
}

void set_limit(std::string_view name, std::uint64_t value) {
  limit_values()[place_of_limit(name, value)] = value;
}

}  // namespace samebit
