#include "ops/generation/decoder.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "numerics/cast.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/slices.h"
#include "ops/indexing/indices.h"

namespace samebit::ops {
namespace {

using Role = LanguageModel::Role;

constexpr IntegerBounds kAnyToken = {std::numeric_limits<std::int32_t>::min(),
                                     std::numeric_limits<std::int32_t>::max()};

/// A subgraph's inputs, without the initializers that old models list among them.
std::vector<ValueInfo> declared_inputs(Setup& setup, std::string_view name) {
  const Graph& graph = *setup.required<Subgraph>(name);
  std::vector<ValueInfo> inputs;
  for (const ValueId id : graph.inputs) {
    const GraphValue& value = graph.values[id];
    if (value.constant) {
      continue;
    }
    if (!value.type.is_tensor() || value.type.element == ElementType::kUndefined) {
      fail(ErrorCode::kInvalidModel, "input {} of '{}' must be declared as a tensor",
           quote(value.name), name);
    }
    inputs.push_back({value.name, value.type, value.shape});
  }
  return inputs;
}

/// Lowers a subgraph whose inputs must have these types.
SubgraphInfo lower_for(Setup& setup, std::string_view name, const std::vector<Type>& types) {
  SubgraphInfo graph = setup.subgraph(name, types);
  if (graph.output_types.empty() || !std::ranges::all_of(graph.output_types, &Type::is_tensor)) {
    fail(ErrorCode::kInvalidModel, "'{}' must have outputs, and all must be tensors", name);
  }
  return graph;
}

Role role_of(ModelKind kind, std::size_t index, std::string_view name) {
  constexpr std::array kLeading = {Role::kTokens, Role::kPositions, Role::kMask};
  if (index < (kind == ModelKind::kGpt ? kLeading.size() : 1)) {
    return kLeading[index];
  }
  constexpr std::array<std::pair<std::string_view, Role>, 6> kNamed = {
      {{"past_sequence_length", Role::kPastLength},
       {"beam_width", Role::kBeamWidth},
       {"cache_indirection", Role::kBeamSources},
       {"encoder_hidden_states", Role::kEncoderStates},
       {"encoder_input_ids", Role::kEncoderTokens},
       {"encoder_attention_mask", Role::kEncoderMask}}};
  const auto named = std::ranges::find(kNamed, name, &std::pair<std::string_view, Role>::first);
  return named == kNamed.end() ? Role::kSelfCache : named->second;
}

std::int64_t count_of(const LanguageModel& model, Role role) {
  return std::ranges::count(model.feeds, role, &LanguageModel::Feed::role);
}

std::optional<std::int64_t> declared_length(const ValueInfo& value, std::size_t axis) {
  return value.shape && axis < value.shape->size() ? (*value.shape)[axis].size : std::nullopt;
}

/// The types of the decoder's inputs in these roles, in order.
std::vector<Type> types_in(const LanguageModel& model, std::initializer_list<Role> roles) {
  std::vector<Type> types;
  for (const auto& [role, declared] : model.feeds) {
    if (std::ranges::count(roles, role) != 0) {
      types.push_back(declared.type);
    }
  }
  return types;
}

/// Throws unless the subgraph's outputs from `first` on are the caches that the decoder takes.
void expect_caches(const SubgraphInfo& graph, std::string_view name, std::size_t first,
                   const std::vector<Type>& caches) {
  if (graph.output_types.size() != first + caches.size() ||
      !std::ranges::equal(caches, std::span(graph.output_types).subspan(first))) {
    fail(ErrorCode::kInvalidModel,
         "'{}' has {} outputs, but needs {} and then {} caches of the types that the decoder takes",
         name, graph.output_types.size(), first, caches.size());
  }
}

void read_decoder(Setup& setup, LanguageModel& model) {
  std::vector<Type> types;
  for (ValueInfo& input : declared_inputs(setup, "decoder")) {
    const Role role = role_of(model.kind, types.size(), input.name);
    const bool is_floats = role == Role::kSelfCache || role == Role::kEncoderStates;
    types.push_back(is_floats ? input.type : Type::tensor(ElementType::kInt32));
    model.feeds.push_back({role, std::move(input)});
  }
  model.decoder = lower_for(setup, "decoder", types);
  std::size_t self_caches = model.decoder.output_types.size() - 1;
  for (LanguageModel::Feed& feed : model.feeds) {
    if (feed.role == Role::kSelfCache && self_caches > 0) {
      --self_caches;
    } else if (feed.role == Role::kSelfCache) {
      feed.role = Role::kCrossCache;
    }
  }
  expect_caches(model.decoder, "decoder", 1, types_in(model, {Role::kSelfCache}));
  if (setup.find<Subgraph>("init_decoder") && model.kind == ModelKind::kGpt) {
    model.first = lower_for(setup, "init_decoder", types);
    expect_caches(*model.first, "init_decoder", 1, types_in(model, {Role::kSelfCache}));
  }
}

void read_encoder(Setup& setup, LanguageModel& model) {
  const Graph& graph = *setup.required<Subgraph>("encoder");
  model.encoder_decodes = !graph.outputs.empty() && graph.values[graph.outputs[0]].name == "logits";
  std::vector<Type> types = {setup.input_type(0)};
  types.resize(1 + (model.kind == ModelKind::kT5 ? 1 : 0) + (model.encoder_decodes ? 1 : 0),
               Type::tensor(ElementType::kInt32));
  model.first = lower_for(setup, "encoder", types);
  if (!model.encoder_decodes) {
    expect_caches(*model.first, "encoder", 0, types_in(model, {Role::kCrossCache}));
    return;
  }
  expect_caches(*model.first, "encoder", 2, types_in(model, {Role::kSelfCache, Role::kCrossCache}));
  for (const Type& type : types_in(model, {Role::kEncoderStates})) {
    if (type != model.first->output_types[1]) {
      fail(ErrorCode::kInvalidModel,
           "the decoder takes encoder_hidden_states as {}, but they are {}", type,
           model.first->output_types[1]);
    }
  }
}

/// Throws if the decoder has an input that nothing in this kind of model gives.
void expect_known_feeds(const LanguageModel& model) {
  const bool is_gpt = model.kind == ModelKind::kGpt;
  if (count_of(model, is_gpt ? Role::kMask : Role::kTokens) == 0) {
    fail(ErrorCode::kInvalidModel, "the decoder has only {} inputs", model.feeds.size());
  }
  for (const auto& [role, declared] : model.feeds) {
    const bool needs_t5 = role == Role::kEncoderTokens || role == Role::kEncoderMask;
    if ((needs_t5 && model.kind != ModelKind::kT5) || (role == Role::kCrossCache && is_gpt) ||
        (role == Role::kEncoderStates && !model.encoder_decodes)) {
      fail(ErrorCode::kInvalidModel, "nothing gives the decoder its input {}",
           quote(declared.name));
    }
  }
}

template <class Element>
Tensor integer_matrix(std::int64_t rows, std::int64_t columns, const Element& element) {
  Tensor matrix(ElementType::kInt32, {rows, columns});
  for (const std::int64_t index : stoppable(matrix.size(), 4)) {
    matrix.elements<std::int32_t>()[index] =
        static_cast<std::int32_t>(element(index / columns, index % columns));
  }
  return matrix;
}

Tensor one_integer(std::int64_t number) {
  return Tensor::of<std::int32_t>({1}, {static_cast<std::int32_t>(number)});
}

}  // namespace

LanguageModel::LanguageModel(Setup& setup, ModelKind usual_kind)
    : kind(static_cast<ModelKind>(
          setup.integer_within("model_type", {0, 2}, static_cast<std::int64_t>(usual_kind)))),
      pad_token(static_cast<std::int32_t>(setup.integer_within("pad_token_id", kAnyToken))),
      start_token(static_cast<std::int32_t>(
          setup.integer_within("decoder_start_token_id", kAnyToken, -1))) {
  setup.input(0, kind == ModelKind::kWhisper ? kNarrowFloatTypes : TypeSet{ElementType::kInt32});
  setup.takes_halves();
  read_decoder(setup, *this);
  if (kind != ModelKind::kGpt) {
    read_encoder(setup, *this);
  }
  expect_known_feeds(*this);
  takes_all_tokens = kind != ModelKind::kGpt && declared_length(feeds[0].declared, 1) != 1;
}

Decoder::Decoder(const LanguageModel& model, const Prompt& prompt, Services& services)
    : model_(model),
      prompt_(prompt),
      services_(services),
      has_room_(count_of(model, Role::kPastLength) != 0),
      kept_(model.feeds.size()) {
  const Shape& input = prompt.input->shape();
  expect_rank(input, model.kind == ModelKind::kWhisper ? 3 : 2, "input_ids");
  if (prompt.mask != nullptr && model.kind != ModelKind::kWhisper) {
    expect_shape(prompt.mask->shape(), input, "attention_mask");
  }
  const Tensor* given = model.kind == ModelKind::kGpt ? prompt.input : prompt.decoder_tokens;
  if (given == nullptr && model.start_token < 0) {
    fail(ErrorCode::kRunFailed, "there is neither a decoder_start_token_id nor decoder_input_ids");
  }
  if (given != nullptr) {
    expect_rank(given->shape(), 2, "decoder_input_ids");
    expect_shape(given->shape(), {input[0], given->shape()[1]}, "decoder_input_ids");
  }
  const std::int64_t count = given == nullptr ? 1 : given->shape()[1];
  if (prompt.input->size() == 0 || count == 0 || count >= prompt.max_length) {
    fail(ErrorCode::kRunFailed,
         "there are {} prompts of {} tokens, but they must be neither empty nor as long as "
         "max_length, which is {}",
         input[0], count, prompt.max_length);
  }
  for (const std::int64_t row : stoppable(input[0], count)) {
    const std::int32_t* first =
        given == nullptr ? &model.start_token : &given->elements<std::int32_t>()[row * count];
    sequences_.emplace_back(first, first + count);
  }
  stoppable_resize(padding_, rows());
}

Tensor Decoder::last_tokens(std::int64_t count) const {
  return integer_matrix(rows(), count, [&](std::int64_t row, std::int64_t place) {
    return sequences_[row][length() - count + place];
  });
}

/// Without a mask, GPT hides all padding, and T5 only that before the first token.
Tensor Decoder::prompt_mask() const {
  if (prompt_.mask != nullptr) {
    return *prompt_.mask;
  }
  const Shape& shape = prompt_.input->shape();
  bool has_begun = false;
  return integer_matrix(shape[0], shape[1], [&](std::int64_t row, std::int64_t place) {
    const bool is_token =
        prompt_.input->elements<std::int32_t>()[row * shape[1] + place] != model_.pad_token;
    has_begun = is_token || (has_begun && place > 0 && model_.kind == ModelKind::kT5);
    return has_begun;
  });
}

Tensor Decoder::prompt_positions() {
  return integer_matrix(rows(), length(), [&](std::int64_t row, std::int64_t place) {
    const bool is_padding = sequences_[row][place] == model_.pad_token;
    padding_[row] += is_padding ? 1 : 0;
    return is_padding ? 0 : place - padding_[row];
  });
}

/// GPT's caches are (2, row, head, token, element). The others lack the first axis.
Tensor Decoder::empty_cache(const ValueInfo& declared) const {
  Shape shape = model_.kind == ModelKind::kGpt ? Shape{2} : Shape();
  const std::optional<std::int64_t> heads = declared_length(declared, shape.rank() + 1);
  const std::optional<std::int64_t> size = declared_length(declared, shape.rank() + 3);
  if (!heads || !size) {
    fail(ErrorCode::kRunFailed,
         "the decoder's input {} must declare its number of heads and their size",
         quote(declared.name));
  }
  shape.append({rows(), *heads, has_room_ ? prompt_.max_length : 0, *size});
  Tensor cache(declared.type.element, shape);
  fill_with_zeros(cache);
  return cache;
}

Tensor Decoder::with_room(const Tensor& cache) const {
  expect_rank(cache.shape(), 4, "the encoder's cache");
  Shape shape = cache.shape();
  shape[2] = std::max<std::int64_t>(prompt_.max_length - shape[2], 0);
  std::array parts = {cache, Tensor(cache.type(), shape)};
  fill_with_zeros(parts[1]);
  shape[2] += cache.shape()[2];
  Tensor result(cache.type(), shape);
  join_into(
      parts.size(), [&](std::size_t index) -> const Tensor& { return parts[index]; }, 2, result,
      services_.threads());
  return result;
}

/// The decoder's input `index`, for a step that reads the last `fresh` tokens.
Tensor Decoder::next_feed(std::size_t index, std::int64_t fresh) {
  const std::int64_t batch = prompt_.input->shape()[0];
  const std::int64_t width = rows() / batch;
  Tensor& kept = kept_[index];
  switch (model_.feeds[index].role) {
    case Role::kTokens:
      return last_tokens(model_.takes_all_tokens ? length() : fresh);
    case Role::kPositions:
      return !has_started_ ? prompt_positions()
                           : integer_matrix(rows(), 1, [&](std::int64_t row, std::int64_t) {
                               return length() - 1 - padding_[row / width];
                             });
    case Role::kMask:
      return integer_matrix(rows(), length(), [&](std::int64_t row, std::int64_t place) {
        const std::int64_t given = kept.shape()[1];
        return place < given ? kept.elements<std::int32_t>()[row * given + place] : 1;
      });
    case Role::kPastLength:
      return one_integer(length() - fresh);
    case Role::kBeamWidth:
      return one_integer(width);
    case Role::kBeamSources:
      // extend() moves the caches themselves, so each beam's past is in its own row.
      return integer_matrix(rows(), prompt_.max_length,
                            [&](std::int64_t row, std::int64_t) { return row % width; })
          .reshaped({batch, width, prompt_.max_length});
    case Role::kSelfCache:
      return std::move(kept);
    default:
      return kept;
  }
}

Tensor Decoder::last_logits(const Value& logits) const {
  const Shape& shape = logits.tensor().shape();
  if (shape.rank() != 3 || shape[0] != rows() || shape.element_count() == 0) {
    fail(ErrorCode::kRunFailed, "the logits have shape {}, but must be ({}, token, vocabulary)",
         shape, rows());
  }
  return numerics::cast(slice_at(logits.tensor(), 1, shape[1] - 1, services_.threads()),
                        ElementType::kFloat32);
}

/// Keeps what the encoder gives the decoder. Returns the first logits, if it gives those too.
Tensor Decoder::encode() {
  std::vector<Value> inputs = {*prompt_.input};
  if (model_.kind == ModelKind::kT5) {
    inputs.emplace_back(prompt_mask());
  }
  if (model_.encoder_decodes) {
    inputs.emplace_back(last_tokens(length()));
  }
  const std::vector<Value> outputs = services_.run_subgraph(model_.first->index, std::move(inputs));
  std::size_t next = model_.encoder_decodes ? 2 : 0;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    const Role role = model_.feeds[index].role;
    if (role == Role::kEncoderStates) {
      kept_[index] = outputs[1].tensor();
    } else if (role == Role::kCrossCache) {
      kept_[index] = outputs[next++].tensor();
    } else if (role == Role::kSelfCache && model_.encoder_decodes) {
      const Tensor& cache = outputs[next++].tensor();
      kept_[index] = has_room_ ? with_room(cache) : cache;
    }
  }
  return model_.encoder_decodes ? last_logits(outputs[0]) : Tensor();
}

Tensor Decoder::decode(const SubgraphInfo& graph, std::int64_t fresh) {
  std::vector<Value> inputs;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    inputs.emplace_back(next_feed(index, fresh));
  }
  std::vector<Value> outputs = services_.run_subgraph(graph.index, std::move(inputs));
  std::size_t next = 1;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    if (model_.feeds[index].role == Role::kSelfCache) {
      kept_[index] = std::move(outputs[next++].tensor());
    }
  }
  return last_logits(outputs[0]);
}

Tensor Decoder::predict() {
  check_stop();
  if (has_started_) {
    return decode(model_.decoder, 1);
  }
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    const auto& [role, declared] = model_.feeds[index];
    if (role == Role::kMask || role == Role::kEncoderMask) {
      kept_[index] = prompt_mask();
    } else if (role == Role::kEncoderTokens) {
      kept_[index] = *prompt_.input;
    } else if (role == Role::kSelfCache && !model_.encoder_decodes) {
      kept_[index] = empty_cache(declared);
    }
  }
  if (model_.kind == ModelKind::kGpt) {
    return decode(model_.first.value_or(model_.decoder), length());
  }
  Tensor logits = encode();
  return model_.encoder_decodes ? logits : decode(model_.decoder, length());
}

void Decoder::move_rows(const Ints& sources, bool is_within_prompts) {
  if (sources == counting_to(rows())) {
    return;
  }
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    const auto& [role, declared] = model_.feeds[index];
    Tensor& kept = kept_[index];
    // All else that is kept is the same in each of a prompt's rows.
    if (kept.type() == ElementType::kUndefined || (is_within_prompts && role != Role::kSelfCache)) {
      continue;
    }
    const std::size_t axis = role == Role::kSelfCache && model_.kind == ModelKind::kGpt ? 1 : 0;
    if (kept.rank() <= axis || kept.shape()[axis] != rows()) {
      fail(ErrorCode::kRunFailed,
           "what the decoder takes as {} has shape {}, but axis {} must count the {} sequences",
           quote(declared.name), kept.shape(), axis, rows());
    }
    kept = take(kept, axis, sources, services_.threads());
  }
  std::vector<Tokens> moved;
  for (const std::int64_t source : stoppable(sources, length())) {
    moved.push_back(sequences_[source]);
  }
  sequences_ = std::move(moved);
}

void Decoder::extend(const Ints& sources, const Tokens& tokens) {
  move_rows(sources, true);
  for (const std::size_t row : stoppable(tokens.size(), 10)) {
    sequences_[row].push_back(tokens[row]);
  }
  has_started_ = true;
}

}  // namespace samebit::ops
