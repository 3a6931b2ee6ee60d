"""Seeded nodes of the operators of ONNX Runtime's that only language models use, in the forms that
its CPU provider runs."""

from collections import Counter

import numpy as np
from onnx import TensorProto, helper
from ort_models import Fed, Sample, one_node
from search_models import VOCABULARY, WIDTH, encoder_and_decoder, gpt

CASES: dict[str, Sample] = {}
TOLERANCES: dict[str, float] = {}
"""Where it is not the default, because ORT quantizes activations in its own way."""

_random = np.random.default_rng(18)
_counts = Counter()
i32, f32 = np.int32, np.float32


def case(op_type, *operands, tolerance=None, **settings):
    name = f"ms.{op_type}-language-{_counts[op_type]}"
    _counts[op_type] += 1
    CASES[name] = one_node(f"ms.{op_type}", *operands, **settings)
    TOLERANCES.update({name: tolerance} if tolerance else {})
    return CASES[name]


def normal(*shape, spread=1.0):
    return _random.normal(0, spread, shape).astype(f32)


def codes(*shape, dtype=np.uint8):
    return _random.integers(0, 256, shape).astype(dtype)


def with_room(cache, tokens):
    """Zeros after the first tokens, since the two runtimes leave other things in that room."""
    cache[..., tokens:, :] = 0
    return Fed(cache)


# Attention.
GROUPS = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
TABLES = normal(20, 4), normal(20, 4)


def grouped(tokens, past, total):
    return (
        normal(1, tokens, 64),
        normal(1, tokens, 32),
        normal(1, tokens, 32),
        *past,
        i32([total - 1]),
        i32(total),
    )


case("GroupQueryAttention", *grouped(3, [None] * 2, 3), local_window_size=0, **GROUPS)
for tokens, total in ((1, 12), (3, 12), (9, 9)):
    case(
        "GroupQueryAttention",
        *grouped(tokens, [Fed(normal(1, 2, 6, 16)) for _ in "kv"], total),
        *normal(2, 20, 8),
        None,
        normal(1, 4, tokens, total),
        sliding_window_cache=1,
        local_window_size=4,
        do_rotary=1,
        **GROUPS,
    )
for bits, dtype, kind, scales in (
    (8, np.int8, "PER_TENSOR", [1]),
    (4, np.uint8, "PER_CHANNEL", [1, 2, 1, 16]),
):
    case(
        "GroupQueryAttention",
        *grouped(2, [Fed(codes(1, 2, 3, 2 * bits, dtype=dtype)) for _ in "kv"], 5),
        *[None] * 5,
        *[np.abs(normal(*scales)) / 2**bits + 2 / 2**bits for _ in "kv"],
        kv_cache_bit_width=bits,
        k_quant_type=kind,
        v_quant_type=kind,
        **GROUPS,
    )

STEP = normal(4, 1, 8), normal(4, 1, 8), normal(4, 1, 8)
ROOMY = with_room(normal(4, 2, 6, 4), 3), with_room(normal(4, 2, 6, 4), 3), i32([3])
SOURCES = Fed(codes(2, 2, 6, dtype=i32) % 2)
SEEN = i32([[1, 1, 1, 1], [0, 1, 1, 1]] * 2)
case("MultiHeadAttention", *STEP, None, None, None, *ROOMY, num_heads=2, outputs=3)
case("MultiHeadAttention", *STEP, None, None, None, *ROOMY, SOURCES, num_heads=2, outputs=3)
case(
    "DecoderMaskedMultiHeadAttention",
    *STEP,
    SEEN,
    normal(1, 2, 1, 4),
    *ROOMY,
    i32([2]),
    SOURCES,
    normal(24),
    num_heads=2,
    past_present_share_buffer=1,
    scale=0.3,
    mask_filter_value=-1e5,
    outputs=3,
)
CROSS = case(
    "DecoderMaskedMultiHeadAttention",
    STEP[0],
    normal(4, 2, 5, 4),
    normal(4, 2, 5, 4),
    num_heads=2,
    output_qk=1,
)
CROSS.model.graph.node[0].output.extend(["", "", "qk"])
CROSS.model.graph.output.append(helper.make_tensor_value_info("qk", TensorProto.FLOAT, None))

PLACES = codes(3, 2, 3, dtype=np.int64) % 20
case("RotaryEmbedding", normal(2, 3, 16), PLACES[0], *TABLES, num_heads=2, rotary_embedding_dim=4)
case("RotaryEmbedding", normal(2, 3, 16), PLACES[0], *TABLES, scale=2.0)
case("MRotaryEmbedding", normal(2, 2, 3, 8), PLACES, *TABLES, mrope_section=[1, 2, 1], scale=0.5)
case(
    "MRotaryEmbedding",
    normal(2, 3, 24),
    PLACES,
    *TABLES,
    mrope_section=[2, 1, 1],
    mrope_layout=1,
    num_heads=2,
    rotary_embedding_dim=8,
    interleaved=1,
    is_packed_batching=0,
)

# States of fixed size.
FILTERS = normal(6, 1, 3), normal(6)
case(
    "CausalConvWithState",
    normal(2, 6, 5),
    *FILTERS,
    normal(2, 6, 2),
    activation="silu",
    ndim=1,
    state_window=0,
    outputs=2,
)
case(
    "CausalConvWithState",
    normal(2, 3, 2, 3),
    *FILTERS,
    normal(2, 4, 2, 3),
    channels_last=1,
    dilation=2,
    outputs=2,
)
STARTS = i32([0, 1, 5])
case(
    "VarlenCausalConvWithState",
    normal(5, 6),
    FILTERS[0],
    STARTS,
    FILTERS[1],
    normal(2, 6, 4),
    i32([2, 2]),
    activation="swish",
    dilation=2,
    state_update_capacity=3,
    outputs=3,
)
for queries, keys, states, rule in (
    (4, 2, 2, "gated_delta"),
    (2, 2, 4, "gated"),
    (4, 1, 2, "delta"),
    (1, 1, 1, "linear"),
):
    case(
        "LinearAttention",
        normal(2, 3, 4 * queries),
        normal(2, 3, 4 * keys, spread=0.5),
        normal(2, 3, 3 * states),
        normal(2, states, 4, 3),
        -np.abs(normal(2, 3, states)),
        np.abs(normal(2, 3, states)),
        q_num_heads=queries,
        kv_num_heads=states,
        update_rule=rule,
        scale=0.3,
        chunk_size=2,
        state_window=0,
        outputs=2,
    )
STATE = normal(2, 4, 3, 5)
case(
    "GatedDeltaNet",
    normal(2, 3, 2, 5),
    normal(2, 3, 2, 5),
    normal(2, 3, 4, 3),
    None,
    normal(2, 3, 4),
    normal(2, 3, 4),
    STATE,
    normal(4),
    normal(4),
    gate_activation="softplus",
    beta_activation="sigmoid",
    qk_l2_norm=1,
    chunk_size=32,
    outputs=2,
)
case(
    "GatedDeltaNet",
    normal(5, 32),
    None,
    None,
    STARTS,
    normal(5, 4, 5),
    normal(5, 4),
    STATE,
    normal(4),
    normal(4, 5),
    i32([2, 2]),
    i32([1]),
    gate_activation="kda",
    gate_lower_bound=-3.0,
    qk_l2_norm=1,
    scale=0.7,
    state_update_capacity=3,
    outputs=3,
)
case(
    "GatedDeltaNet",
    normal(6, 2, 5),
    normal(6, 2, 5),
    normal(6, 4, 3),
    None,
    normal(6, 4),
    None,
    STATE,
    update_rule="gated",
)

# Gates.
case("LinearAttentionGate", normal(2, 3, 4), normal(4), normal(4), normal(2, 3, 4), outputs=2)
case("LinearAttentionGate", normal(2, 3, 4).astype(np.float16), normal(4), normal(4))
for activation in ("silu", "sigmoid"):
    case(
        "GatedRMSNorm",
        normal(2, 3, 8),
        normal(4),
        Fed(normal(2, 3, 8)),
        activation=activation,
        epsilon=0.1,
    )
case("GatedAdd", normal(2, 3, 8), normal(2, 3, 8), normal(2, 3, 1))
case("ScaledSiLU", normal(2, 8), alpha=0.3)
case("ScaledSiLU", normal(2, 8), np.float16(1.5))
case(
    "EngramGate",
    normal(2, 3, 2, 8),
    normal(2, 3, 2, 8),
    normal(2, 3, 8),
    *normal(3, 2, 8),
    epsilon=0.1,
    outputs=2,
)
for streams, count in ((normal(2, 3, 4), 0), (normal(2, 12), 3)):
    for scale in (None, normal(4), normal(12), normal(3, 4)):
        case("BranchwiseRMSNorm", streams, scale, num_branches=count, epsilon=0.1)
    for gates in (normal(2, 3), normal(2, 3, 1), normal(2, 3, 4)):
        case("HyperConnectionPreMix", streams, gates, num_branches=count, reduction_scale=0.5)
        case(
            "HyperConnectionPostMix",
            streams,
            normal(2, 4),
            gates,
            normal(2, 3, 3),
            num_branches=count,
        )
case("HyperConnectionPreMix", normal(2, 12), normal(2, 12), num_branches=3)
case("HyperConnectionPostMix", normal(2, 3, 4), normal(2, 4), normal(2, 3))

# Mixtures of experts.
SWIGLU = {
    "activation_type": "swiglu",
    "swiglu_fusion": 1,
    "swiglu_limit": 1.5,
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
}
ROUTING = {"k": 2, "normalize_routing_weights": 1, "use_sparse_mixer": 0}
for activation in ("relu", "gelu", "silu", "identity"):
    case(
        "MoE",
        normal(5, 8),
        Fed(normal(5, 4)),
        normal(4, 6, 8),
        None,
        normal(4, 8, 6),
        k=2,
        activation_type=activation,
    )
case(
    "MoE",
    normal(2, 3, 8),
    Fed(normal(6, 4)),
    normal(4, 12, 8),
    normal(4, 12),
    normal(4, 8, 6),
    normal(4, 8),
    **SWIGLU,
    **ROUTING,
)


def quantized_layers(bits, block_size, has_zero_points):
    """QMoE's inputs from fc1_experts_weights to fc3_zero_points, for 4 experts of 64 by 32."""
    operands, zero_points = [], []
    for columns, depth in ((64, 64), (64, 32)):
        scales = (4, columns, depth // block_size) if block_size else (4, columns)
        operands += [
            codes(4, columns, depth * bits // 8),
            np.abs(normal(*scales)) / 2**bits,
            normal(4, columns),
        ]
        zero_points.append(
            codes(*scales[:-1], -(-scales[-1] * bits // 8)) if has_zero_points else None
        )
    return *operands, None, None, None, *zero_points, None


ROUTED = normal(5, 64), Fed(normal(5, 4))
for bits, block_size, has_zero_points in (
    (4, 0, False),
    (8, 0, False),
    (4, 16, True),
    (2, 16, False),
    (8, 32, True),
):
    case(
        "QMoE",
        *ROUTED,
        *quantized_layers(bits, block_size, has_zero_points),
        expert_weight_bits=bits,
        **({"block_size": block_size} if block_size else {}),
        **SWIGLU,
        **ROUTING,
        tolerance=0.02 if (bits, block_size) == (8, 32) else None,
    )
case(
    "QMoE",
    *ROUTED,
    *quantized_layers(4, 32, False),
    block_size=32,
    accuracy_level=4,
    quant_type="int",
    weights_prepacked=0,
    **SWIGLU,
    **ROUTING,
    tolerance=0.02,
)
case(
    "QMoE",
    *ROUTED,
    *quantized_layers(4, 32, False),
    np.abs(normal(5, 4)),
    block_size=32,
    k=2,
    **SWIGLU,
)

ROUTER = normal(2, 3, 12), normal(12, spread=0.2)
case(
    "MoEGroupRouter", *ROUTER, top_k=3, n_group=4, topk_group=2, group_topk=2, router_sentinel=-50.0
)
FULL = case(
    "MoEGroupRouter", normal(3, 256), ROUTER[1], normal(12, 256, spread=0.1), top_k=2, outputs=2
)
FULL.model.graph.node[0].output.insert(0, "")

# Hashes of runs of tokens.
RUNS = {"max_ngram_size": 3, "n_head_per_ngram": 2, "pad_id": 9}
for dtype in (np.int32, np.int64):
    tokens, past = (codes(2, 6, dtype=dtype) % 5, codes(2, 2, dtype=dtype) % 5)
    factors = _random.integers(1, np.iinfo(dtype).max, 3, dtype), dtype([101, 103, 107, 109])
    offsets, end, segments = (
        dtype([0, 200, 400, 600]),
        dtype(4),
        i32([[1, 1, 2, 1, 1, 1], [3, 3, 3, 3, 4, 4]]),
    )
    case("NGramHashMapping", tokens, *factors, None, None, None, segments, **RUNS, outputs=2)
    case(
        "NGramHashMapping",
        tokens,
        *factors,
        past,
        offsets,
        end,
        segments,
        reset_on_eos=1,
        **RUNS,
        outputs=2,
    )
    packed = tokens.ravel(), *factors, i32([0, 1, 12])
    case("VarlenNGramHashMapping", *packed, None, None, end, segments.ravel(), **RUNS, outputs=3)
    case(
        "VarlenNGramHashMapping",
        *packed,
        past,
        offsets,
        end,
        segments.ravel(),
        i32([[0, 1], [1, 2]]),
        i32([2, 2]),
        reset_on_eos=1,
        state_update_capacity=3,
        **RUNS,
        outputs=4,
    )

# Searches.
ENDS = {"eos_token_id": 2, "pad_token_id": 1}
PROMPTS = i32([[1, 1, 5, 9], [3, 4, 7, 6], [1, 8, 8, 12]])
MASKS = (np.arange(VOCABULARY) != 11).astype(i32), (codes(3, VOCABULARY) > 90).astype(i32)
LIMITS = i32([12]), i32([6])
case("GreedySearch", PROMPTS, *LIMITS, decoder=gpt(), **ENDS)
for end in (4, 7):
    case(
        "GreedySearch",
        PROMPTS,
        *LIMITS,
        f32([1.5]),
        *MASKS,
        (PROMPTS > 3).astype(i32),
        decoder=gpt(),
        init_decoder=gpt(),
        no_repeat_ngram_size=2,
        vocab_size=VOCABULARY,
        model_type=0,
        **ENDS | {"eos_token_id": end},
    )
# So small a top_p leaves one token, whatever is drawn.
case(
    "Sampling",
    PROMPTS[1:2],
    *LIMITS,
    f32([1.5]),
    MASKS[0],
    None,
    None,
    None,
    i32([5]),
    decoder=gpt(),
    top_p=0.001,
    min_tokens_to_keep=1,
    filter_value=-1e10,
    **ENDS,
)
BEAMS = *LIMITS, i32([3]), i32([2]), f32([0.8]), f32([1.2])
case("BeamSearch", PROMPTS[1:2], *BEAMS, decoder=gpt(), **ENDS, outputs=3)
for end in (2, 4, 7):
    case(
        "BeamSearch",
        PROMPTS,
        *BEAMS,
        *MASKS,
        decoder=gpt(),
        early_stopping=1,
        no_repeat_ngram_size=3,
        **ENDS | {"eos_token_id": end},
        outputs=2,
    )
    case(
        "BeamSearch", PROMPTS[:1], *BEAMS, decoder=gpt(), **ENDS | {"eos_token_id": end}, outputs=2
    )
STARTING = ENDS | {"decoder_start_token_id": 3, "early_stopping": 1, "outputs": 2}
for encoder_decodes in (True, False):
    case("BeamSearch", PROMPTS, *BEAMS, **encoder_and_decoder("t5", encoder_decodes), **STARTING)
SOUNDS = normal(2, 5, WIDTH)
SPECIAL = {
    "translate_token_id": 4,
    "transcribe_token_id": 5,
    "start_of_lm_token_id": 6,
    "no_speech_token_id": 7,
    "no_timestamps_token_id": 8,
    "beginning_timestamp_token_id": 12,
}
case("BeamSearch", SOUNDS, *BEAMS, **encoder_and_decoder("whisper"), **STARTING)
for rules in (0, 1):
    case(
        "WhisperBeamSearch",
        SOUNDS,
        *BEAMS,
        None,
        None,
        None,
        i32([[3, 5], [3, 4]]),
        i32([rules]),
        None,
        None,
        f32([1]),
        **encoder_and_decoder("whisper"),
        **STARTING | {"eos_token_id": 11},
        **SPECIAL,
    )
