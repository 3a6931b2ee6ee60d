// Runs the subgraphs of a search operator, token by token. ONNX Runtime has a convention for the
// subgraphs' inputs and outputs for each of three kinds of model: GPT, T5 and Whisper.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ops/core/operator.h"

namespace samebit::ops {

using Tokens = std::vector<std::int32_t>;

/// The values of the attribute `model_type`.
enum class ModelKind : std::uint8_t { kGpt, kT5, kWhisper };

/// What a node's attributes and subgraphs say about its model.
struct LanguageModel {
  /// What one of the decoder's inputs is given.
  enum class Role : std::uint8_t {
    kTokens,
    kPositions,
    kMask,
    kEncoderTokens,
    kEncoderMask,
    kEncoderStates,
    /// Grows with each token. The decoder's outputs after the logits replace these in turn.
    kSelfCache,
    /// The encoder gives it once.
    kCrossCache,
    kPastLength,
    kBeamWidth,
    kBeamSources,
  };

  struct Feed {
    Role role;
    ValueInfo declared;
  };

  LanguageModel(Setup& setup, ModelKind usual_kind);

  ModelKind kind;
  std::int32_t pad_token;
  std::int32_t start_token;
  SubgraphInfo decoder;
  /// GPT's decoder for the prompt, if it has one of its own, or else the encoder.
  std::optional<SubgraphInfo> first;
  /// Otherwise the encoder gives only the cross caches, and the decoder reads the start token.
  bool encoder_decodes = false;
  /// The decoder takes the whole sequence at each step, and not only the last token.
  bool takes_all_tokens = false;
  std::vector<Feed> feeds;
};

/// The inputs of one run that go to its model. Those that the node lacks are null.
struct Prompt {
  const Tensor* input;
  const Tensor* mask;
  const Tensor* decoder_tokens;
  std::int64_t max_length;
};

/// The caches of one search. It starts with a row for each prompt.
class Decoder {
 public:
  /// Throws if the prompt's shapes do not fit, or if it leaves no room for a token.
  Decoder(const LanguageModel& model, const Prompt& prompt, Services& services);

  /// The tokens of each row so far.
  const std::vector<Tokens>& sequences() const { return sequences_; }

  /// The float32 logits of each row's next token, as (row, token). Call it once after each
  /// extend().
  Tensor predict();

  /// Makes row `i` a copy of the old row `sources[i]`. Each prompt must get as many rows as the
  /// others, and they must lie together.
  void repeat(const Ints& sources) { move_rows(sources, false); }

  /// Makes row `i` the old row `sources[i]`, which is of the same prompt, followed by `tokens[i]`.
  void extend(const Ints& sources, const Tokens& tokens);

 private:
  using Role = LanguageModel::Role;

  std::int64_t rows() const { return std::ssize(sequences_); }
  std::int64_t length() const { return std::ssize(sequences_.front()); }
  void move_rows(const Ints& sources, bool is_within_prompts);
  Tensor last_tokens(std::int64_t count) const;
  Tensor prompt_mask() const;
  Tensor prompt_positions();
  Tensor empty_cache(const ValueInfo& declared) const;
  Tensor with_room(const Tensor& cache) const;
  Tensor next_feed(std::size_t index, std::int64_t fresh);
  Tensor encode();
  Tensor decode(const SubgraphInfo& graph, std::int64_t fresh);
  Tensor last_logits(const Value& logits) const;

  const LanguageModel& model_;
  Prompt prompt_;
  Services& services_;
  /// The self caches have room for max_length tokens from the start.
  bool has_room_;
  bool has_started_ = false;
  std::vector<Tokens> sequences_;
  /// For each row, how many of its tokens are padding, and so have no position.
  Ints padding_;
  /// For each of the decoder's inputs, what it keeps between steps.
  std::vector<Tensor> kept_;
};

}  // namespace samebit::ops
