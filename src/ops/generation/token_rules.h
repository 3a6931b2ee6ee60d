// The penalties and bans that a search applies to the scores of a row's next token.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ops/generation/decoder.h"

namespace samebit::ops {

/// The special tokens of Whisper that its rules for timestamps name. Those not given are -1.
struct TimestampTokens {
  std::int64_t start;
  std::int64_t translate;
  std::int64_t transcribe;
  std::int64_t start_of_language_model;
  std::int64_t no_timestamps;
  /// This and all later tokens are timestamps, in order.
  std::int64_t first_timestamp;
};

struct TokenRules {
  std::int64_t end_token = -1;
  std::int64_t min_length = 0;
  std::int64_t unrepeated_length = 0;
  float repetition_penalty = 1;
  float temperature = 1;
  float presence_penalty = 0;
  /// Each is null, or int32: (token), (prompt, token) and (prompt, token).
  const Tensor* allowed = nullptr;
  const Tensor* allowed_first = nullptr;
  const Tensor* present = nullptr;
  std::optional<TimestampTokens> timestamps;

  /// Throws unless the masks have these lengths.
  void check(std::int64_t prompts, std::int64_t vocabulary) const;

  /// `sequence` belongs to prompt number `prompt`. `is_first` if it has no generated token yet.
  void apply(const Tokens& sequence, std::int64_t prompt, bool is_first,
             std::span<float> scores) const;
};

}  // namespace samebit::ops
