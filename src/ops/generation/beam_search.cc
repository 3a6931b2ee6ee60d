// BeamSearch and WhisperBeamSearch, which follow the few likeliest sequences for each prompt.

#include <algorithm>
#include <vector>

#include "numerics/cast.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/generation/beams.h"
#include "ops/generation/search.h"
#include "ops/indexing/indices.h"
#include "ops/reduce/softmax.h"

namespace samebit::ops {
namespace {

class BeamSearch : public Search {
 public:
  BeamSearch(Setup& setup, ModelKind usual_kind)
      : Search(setup, usual_kind, kRepetitionPenalty),
        stops_early_(setup.flag("early_stopping")),
        keeps_history_(setup.has_output(kStepScores)) {
    const bool is_whispers = usual_kind == ModelKind::kWhisper;
    setup.expect_inputs(2, (is_whispers ? kTemperature : kRuleSet) + 1);
    setup.input(kWidth, {ElementType::kInt32});
    setup.input(kWanted, {ElementType::kInt32});
    setup.optional_inputs({kDecoderTokens, kRuleSet, kScoredHeads}, {ElementType::kInt32});
    setup.optional_inputs({kLengthPenalty, kTemperature}, kNarrowFloatTypes);
    if (setup.has_input(kLengthPenalty)) {
      score_type_ = setup.input(kLengthPenalty);
    }
    setup.set_output(kFinalScores, score_type_);
    setup.set_output(kStepScores, score_type_);
    if (is_whispers) {
      read_whisper_attributes(setup);
    }
  }

  void run(Context& context) const override {
    const BeamOptions options = read_options(context);
    const std::int64_t width = options.width;
    const std::int64_t wanted = integer_at_least(1, context.input(kWanted), "num_return_sequences");
    if (wanted > width) {
      fail(ErrorCode::kRunFailed, "num_return_sequences is {}, but num_beams is {}", wanted, width);
    }
    Prompt prompt = read_prompt(context);
    prompt.decoder_tokens = input_or_null(context, kDecoderTokens);
    Decoder decoder(model(), prompt, context.services());
    const std::int64_t batch = std::ssize(decoder.sequences());
    Tensor sequences = padded({batch, wanted, prompt.max_length});
    std::vector<Beams> beams(batch, Beams(options));
    search(context, prompt.max_length - std::ssize(decoder.sequences().front()), width, decoder,
           beams);

    Tensor scores(ElementType::kFloat32, {batch, wanted});
    for (const std::int64_t entry : stoppable(batch, width * prompt.max_length)) {
      const auto& ended =
          beams[entry].finish(std::span(decoder.sequences()).subspan(entry * width, width));
      for (std::int64_t rank = 0; rank < wanted; ++rank) {
        const std::int64_t row = entry * wanted + rank;
        std::ranges::copy(ended[rank].tokens,
                          &sequences.elements<std::int32_t>()[row * prompt.max_length]);
        scores.elements<float>()[row] = ended[rank].score;
      }
    }
    context.set_output(kSequences, sequences);
    context.set_output(kFinalScores, numerics::cast(scores, score_type_));
  }

 private:
  enum Input : std::size_t {
    kWidth = 3,
    kWanted,
    kLengthPenalty,
    kRepetitionPenalty,
    kDecoderTokens = 10,
    kRuleSet,
    kScoredHeads,
    kExtraTokens,
    kTemperature,
  };
  enum Output : std::size_t { kSequences, kFinalScores, kStepScores, kCrossScores, kSilence };

  static constexpr std::int64_t kMostBeams = 128;

  void read_whisper_attributes(Setup& setup) {
    if (setup.flag("decoder_output_cross_qk") || setup.has_output(kCrossScores) ||
        setup.has_input(kExtraTokens)) {
      fail(ErrorCode::kUnsupported, "cross_qk and extra_decoding_ids are not supported");
    }
    timestamps_ = {.start = model().start_token,
                   .translate = read_token(setup, "translate_token_id"),
                   .transcribe = read_token(setup, "transcribe_token_id"),
                   .start_of_language_model = read_token(setup, "start_of_lm_token_id"),
                   .no_timestamps = read_token(setup, "no_timestamps_token_id"),
                   .first_timestamp = read_token(setup, "beginning_timestamp_token_id")};
    const std::int64_t silence = read_token(setup, "no_speech_token_id");
    if (setup.has_output(kSilence)) {
      silence_token_ = silence;
    }
    setup.set_output(kSilence, score_type_);
  }

  BeamOptions read_options(const Context& context) const {
    const std::int64_t width = integer_at_least(1, context.input(kWidth), "num_beams");
    if (width > kMostBeams) {
      fail(ErrorCode::kRunFailed, "num_beams is {}, but must be at most {}", width, kMostBeams);
    }
    return {.width = width,
            .length_penalty =
                optional_element<float>(context, kLengthPenalty, "length_penalty").value_or(1),
            .stops_early = stops_early_,
            .end_token = end_token(),
            .pad_token = model().pad_token};
  }

  TokenRules read_beam_rules(const Context& context) const {
    TokenRules rules = read_rules(context);
    rules.temperature = optional_element<float>(context, kTemperature, "temperature").value_or(1);
    if (optional_element<std::int32_t>(context, kRuleSet, "logits_processor") == 1) {
      rules.timestamps = timestamps_;
    }
    return rules;
  }

  /// How likely each prompt's first token is to say that there is no speech.
  Tensor silence_of(Tensor logits, ThreadTeam& threads) const {
    const std::int64_t vocabulary = logits.shape()[1];
    if (*silence_token_ < 0 || *silence_token_ >= vocabulary) {
      fail(ErrorCode::kRunFailed, "no_speech_token_id is {}, but there are {} tokens",
           *silence_token_, vocabulary);
    }
    for (const std::int64_t row : stoppable(logits.shape()[0], 10 * vocabulary)) {
      softmax_row(vocabulary, 1, row_of(logits, row).data(), row_of(logits, row).data());
    }
    return numerics::cast(slice_at(logits, 1, *silence_token_, threads), score_type_);
  }

  /// Takes at least one step, and at most `steps`.
  void search(Context& context, std::int64_t steps, std::int64_t width, Decoder& decoder,
              std::vector<Beams>& beams) const {
    ThreadTeam& threads = context.threads();
    const std::int64_t batch = std::ssize(beams);
    const TokenRules rules = read_beam_rules(context);
    // A prompt is read once, and only then gets a row for each beam.
    Tensor logits = next_logits(decoder, threads);
    const std::int64_t vocabulary = logits.shape()[1];
    if (vocabulary < 2) {
      fail(ErrorCode::kRunFailed, "the vocabulary has one token, but a beam search needs two");
    }
    rules.check(batch, vocabulary);
    if (silence_token_) {
      context.set_output(kSilence, silence_of(logits.clone(), threads));
    }
    Ints prompts = counting_to(batch * width);
    std::ranges::transform(prompts, prompts.begin(), [&](std::int64_t row) { return row / width; });
    logits = take(logits, 0, prompts, threads);
    decoder.repeat(prompts);

    Tensor history(ElementType::kFloat32, {keeps_history_ ? steps : 0, batch, width, vocabulary});
    fill_with_zeros(history);
    Tensor scores(ElementType::kFloat32, logits.shape());
    for (std::int64_t step = 0;; ++step) {
      expect_shape(logits.shape(), scores.shape(), "a later step's logits");
      log_softmax(logits, {batch * width, vocabulary, 1}, scores, threads);
      for (const std::int64_t row : stoppable(batch * width, 5 * vocabulary + step)) {
        rules.apply(decoder.sequences()[row], row / width, step == 0, row_of(scores, row));
        for (float& score : stoppable(row_of(scores, row))) {
          score += beams[row / width].total(row % width);
        }
      }
      if (keeps_history_) {
        stoppable_copy(scores.elements<float>().data(), scores.size(),
                       &history.elements<float>()[step * scores.size()]);
      }
      advance(scores, width, decoder, beams);
      if (step + 1 == steps || std::ranges::all_of(beams, &Beams::is_done)) {
        break;
      }
      logits = next_logits(decoder, threads);
    }
    context.set_output(kStepScores, numerics::cast(history, score_type_));
  }

  static void advance(const Tensor& scores, std::int64_t width, Decoder& decoder,
                      std::vector<Beams>& beams) {
    const std::int64_t candidates = width * scores.shape()[1];
    Ints sources;
    Tokens tokens;
    for (const std::int64_t entry : stoppable(std::ssize(beams), 5 * candidates)) {
      for (const auto [beam, token] :
           beams[entry].step(scores.elements<float>().subspan(entry * candidates, candidates),
                             std::span(decoder.sequences()).subspan(entry * width, width))) {
        sources.push_back(entry * width + beam);
        tokens.push_back(token);
      }
    }
    decoder.extend(sources, tokens);
  }

  bool stops_early_;
  bool keeps_history_;
  ElementType score_type_ = ElementType::kFloat32;
  std::optional<TimestampTokens> timestamps_;
  std::optional<std::int64_t> silence_token_;
};

}  // namespace

void register_beam_search(Registry& registry) {
  registry.add<BeamSearch, ModelKind::kGpt>("com.microsoft.BeamSearch");
  registry.add<BeamSearch, ModelKind::kWhisper>("com.microsoft.WhisperBeamSearch");
}

}  // namespace samebit::ops
