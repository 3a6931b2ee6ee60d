#include "runtime/config_entries.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/parse.h"

namespace samebit {
namespace {

struct Refusal {
  std::string_view key;
  /// The one value that asks for nothing, if there is one.
  std::string_view harmless;
  std::string_view reason;
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {"session.gqa_value_layout", "BNSH", "its value caches are always BNSH"},
    {"session.disable_cpu_ep_fallback", "0", "it runs on the CPU whatever no GPU takes"},
    {"session.strict_shape_type_inference", "0", "it checks shapes in a run, not when it loads"},
    {"session.function_expansion_node_limit", "", "set the limit function_nodes instead"},
    {"session.function_expansion_byte_limit", "", "set the limit function_bytes instead"},
});

bool parse_switch(std::string_view key, std::string_view value) {
  if (value != "0" && value != "1") {
    fail(ErrorCode::kInvalidArgument, "{} must be 0 or 1, not {}", key, quote(value));
  }
  return value == "1";
}

/// Ignores an unknown key, unless it is empty or starts with "samebit.", which is a mistake.
void expect_foreign(std::string_view key, std::string_view ours) {
  if (key.empty()) {
    fail(ErrorCode::kInvalidArgument, "the key is empty");
  }
  if (key.starts_with("samebit.")) {
    fail(ErrorCode::kInvalidArgument, "there is no entry {}; samebit has {}", quote(key), ours);
  }
}

void apply_session_entry(SessionOptions& options, std::string_view key, std::string_view value) {
  if (key == "samebit.backend") {
    options.backend = value;
  } else if (key == "samebit.target") {
    options.target = value;
  } else if (key == "samebit.seed") {
    options.seed = parse_entry_number(key, value);
  } else if (key == "samebit.copy_files") {
    options.copy_files = parse_entry_number(key, value) != 0;
  } else if (key == "session.intra_op_num_threads") {
    // As on ONNX Runtime, a count that the program sets directly comes first.
    const auto count =
        static_cast<int>(std::min<std::uint64_t>(parse_entry_number(key, value), 1U << 30U));
    options.threads = options.threads > 0 ? options.threads : count;
  } else if (key == "session.enable_cpu_mem_arena") {
    options.keeps_memory = parse_switch(key, value) && options.keeps_memory;
  } else if (key == "mlas.qnbit.force_fp32") {
    options.quantizes_activations = !parse_switch(key, value);
  } else {
    expect_foreign(key, "samebit.backend, samebit.target, samebit.seed and samebit.copy_files");
  }
}

}  // namespace

void check_session_entry(std::string_view key, std::string_view value) {
  SessionOptions unused;
  apply_session_entry(unused, key, value);
}

SessionOptions with_entries(SessionOptions options, const ConfigEntries& entries) {
  for (const auto& [key, harmless, reason] : kRefusals) {
    if (const auto entry = entries.find(key); entry != entries.end() && entry->second != harmless) {
      fail(ErrorCode::kUnsupported, "samebit cannot honour the entry {}={}: {}", key,
           escaped(entry->second), reason);
    }
  }
  for (const auto& [key, value] : entries) {
    apply_session_entry(options, key, value);
  }
  return options;
}

void RunSettings::apply(std::string_view key, std::string_view value) {
  if (key == "samebit.run_index") {
    run_index = parse_entry_number(key, value);
  } else if (key == "samebit.timeout_ms") {
    timeout = static_cast<double>(parse_entry_number(key, value)) / 1000;
  } else if (key == "memory.enable_memory_arena_shrinkage") {
    keeps_memory = value.empty();  // The value lists devices, such as "cpu:0".
  } else {
    expect_foreign(key, "samebit.run_index and samebit.timeout_ms");
  }
}

RunOptions RunSettings::start() const {
  RunOptions options{.run_index = run_index, .keeps_memory = keeps_memory};
  if (timeout) {
    if (!(*timeout >= 0)) {
      fail(ErrorCode::kInvalidArgument, "the timeout is {}, but must be at least 0 seconds",
           *timeout);
    }
    constexpr double kDecades = 1e9;
    options.deadline =
        std::chrono::steady_clock::now() +
        std::chrono::nanoseconds(static_cast<std::int64_t>(std::min(*timeout, kDecades) * 1e9));
  }
  return options;
}

std::uint64_t parse_entry_number(std::string_view key, std::string_view text) {
  const auto number = parse_number<std::uint64_t>(text);
  if (!number) {
    fail(ErrorCode::kInvalidArgument, "{} must be a whole number, not {}", key, quote(text));
  }
  return *number;
}

}  // namespace samebit
