"""The operators that only language models use: against ONNX Runtime, against the nodes that they
stand for, and whether a token's bits depend on how it arrives."""

import numpy as np
import onnx
import onnxruntime
import pytest
from language_model_cases import (
    BEAMS,
    CASES,
    ENDS,
    PROMPTS,
    ROUTING,
    SOUNDS,
    STARTING,
    SWIGLU,
    TOLERANCES,
    codes,
    f32,
    i32,
    normal,
    quantized_layers,
)
from ort_models import Fed, difference, one_node
from search_models import encoder_and_decoder, gpt

import samebit


def run(operator, *operands, **settings):
    return one_node(operator, *operands, **settings).on_samebit()


def bits(arrays):
    return [(array.shape, array.tobytes()) for array in arrays]


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_ort_and_with_its_definition(name):
    ours = CASES[name].on_samebit()
    assert bits(ours) == bits(CASES[name].on_samebit(backend="reference"))
    assert difference(ours, CASES[name].on_ort(), TOLERANCES.get(name, 1e-4)) is None


def test_sparse_attention_agrees_with_ort():
    """ORT runs it only if each past is the very buffer of its present."""
    layouts = i32([[0, 1, 3, 5], [0, 1, 2, 4]]), i32([[0, 0, 1, 1, 2], [0, 1, 0, 2, -1]])
    caches = [np.zeros((1, 2, 48, 16), f32) for _ in "kv"]
    tables = normal(48, 8), normal(48, 8)
    for tokens, total in ((40, 40), (1, 41)):
        sample = one_node(
            "ms.SparseAttention",
            normal(1, tokens, 128),
            None,
            None,
            *map(Fed, caches),
            *layouts,
            i32(total),
            i32([total]),
            *tables,
            num_heads=4,
            kv_num_heads=2,
            sparse_block_size=16,
            do_rotary=1,
            outputs=3,
        )
        ours = sample.on_samebit()
        session = onnxruntime.InferenceSession(sample.model.SerializeToString())
        binding = session.io_binding()
        binding.bind_cpu_input("x0", sample.feed["x0"])
        binding.bind_output("y0")
        for past, present, cache in zip(("x3", "x4"), ("y1", "y2"), caches, strict=True):
            buffer = onnxruntime.OrtValue.ortvalue_from_numpy(cache)
            binding.bind_ortvalue_input(past, buffer)
            binding.bind_ortvalue_output(present, buffer)
        session.run_with_iobinding(binding)
        assert difference(ours, binding.copy_outputs_to_cpu()) is None


def attention_step(cache, scales=(None, None), norms=(None, None), dtype=f32, **settings):
    tables = normal(16, 2).astype(dtype), normal(16, 2).astype(dtype)

    def step(x, state, total):
        lengths = i32([total - 1] * len(x)), i32(total)
        return run(
            "ms.GroupQueryAttention",
            x.astype(dtype),
            None,
            None,
            *state,
            *lengths,
            *tables,
            None,
            None,
            None,
            *scales,
            *norms,
            num_heads=4,
            kv_num_heads=2,
            do_rotary=1,
            outputs=3,
            **settings,
        )

    return step, [cache, cache]


def linear_step(x, state, _total):
    gates = -np.abs(x[..., 28:30]), x[..., 30:]
    return run(
        "ms.LinearAttention",
        x[..., :4],
        x[..., 4:8],
        x[..., 8:14],
        *state,
        *gates,
        q_num_heads=1,
        kv_num_heads=2,
        outputs=2,
    )


def delta_step(x, state, _total):
    return run(
        "ms.GatedDeltaNet",
        x[..., :14].copy(),
        None,
        None,
        None,
        x[..., 28:30],
        x[..., 30:],
        *state,
        f32([0.1, -1]),
        f32([1, 2]),
        gate_activation="softplus",
        beta_activation="sigmoid",
        qk_l2_norm=1,
        outputs=2,
    )


def stateless(operator, *operands, **settings):
    def step(x, _state, _total):
        return run(
            operator,
            np.tile(x, 2),
            Fed(x[..., :4].reshape(-1, 4)),
            *operands,
            **SWIGLU,
            **ROUTING,
            **settings,
        )

    return step, []


FILTER = normal(32, 1, 3)
SLIDING = {"sliding_window_cache": 1, "local_window_size": 3}
NIBBLES = {"kv_cache_bit_width": 4, "k_quant_type": "PER_TENSOR", "v_quant_type": "PER_CHANNEL"}
STEPS = {
    "sliding": attention_step(np.zeros((2, 2, 4, 4), f32), **SLIDING),
    "sliding halves": attention_step(
        np.zeros((2, 2, 3, 4), np.float16), dtype=np.float16, **SLIDING
    ),
    "sliding nibbles": attention_step(
        np.zeros((2, 2, 5, 2), np.uint8), (f32([0.4]), normal(8)), **SLIDING, **NIBBLES
    ),
    "norms": attention_step(np.zeros((2, 2, 0, 4), f32), norms=normal(2, 4)),
    "linear": (linear_step, [normal(2, 2, 4, 3)]),
    "delta": (delta_step, [normal(2, 2, 3, 4)]),
    "convolution": (
        lambda x, state, _total: run(
            "ms.CausalConvWithState", x, FILTER, None, *state, channels_last=1, outputs=2
        ),
        [normal(2, 2, 32)],
    ),
    "experts": stateless("ms.MoE", normal(4, 12, 64), None, normal(4, 64, 6)),
    "quantized experts": stateless(
        "ms.QMoE", *quantized_layers(4, 16, True), block_size=16, accuracy_level=4
    ),
}
"""A step, from tokens, a state and the new length to results and a state; and the first state."""


@pytest.mark.parametrize("name", STEPS)
def test_a_token_has_the_same_bits_however_it_arrives(name):
    step, first_state = STEPS[name]
    tokens = np.random.default_rng(0).standard_normal((2, 9, 32), f32)
    whole = step(tokens, first_state, 9)
    assert np.unique(whole[0]).size > 50
    state, results, start = [part[1:] for part in first_state], [], 0
    for end in (1, 2, 6, 7, 8, 9):
        result, *state = step(tokens[1:, start:end].copy(), state, end)
        results.append(result)
        start = end
    assert bits([np.concatenate(results, 1), *state]) == bits([part[1:] for part in whole])


def test_a_sliding_cache_and_norms_have_the_bits_of_their_plain_forms():
    parts, weights = normal(3, 1, 9, 8), normal(2, 4)
    lengths = i32([8]), i32(9)
    settings = {"num_heads": 2, "kv_num_heads": 2, "local_window_size": 3}
    normalised = [
        run("RMSNormalization", x.reshape(-1, 4), w, epsilon=e, opset=23)[0].reshape(x.shape)
        for x, w, e in zip(parts[:2], weights, (0.5, 0.25), strict=True)
    ]
    plain = run("ms.GroupQueryAttention", *normalised, parts[2], None, None, *lengths, **settings)
    fused = run(
        "ms.GroupQueryAttention",
        *parts,
        *normal(2, 1, 2, 4, 4),
        *lengths,
        *[None] * 7,
        *weights,
        sliding_window_cache=1,
        qk_norm_epsilon=0.5,
        k_norm_epsilon=0.25,
        **settings,
    )
    assert bits(fused) == bits(plain)


def test_gated_delta_net_has_the_bits_of_linear_attention():
    (query, key), value, (decay, rate), state = (
        normal(2, 1, 5, 300, spread=0.1),
        normal(1, 5, 6),
        normal(2, 1, 5, 2),
        normal(1, 2, 300, 3),
    )
    linear = run(
        "ms.LinearAttention",
        query,
        key,
        value,
        state,
        decay,
        rate,
        q_num_heads=1,
        kv_num_heads=2,
        outputs=2,
    )
    delta = run(
        "ms.GatedDeltaNet",
        query[:, :, None],
        key[:, :, None],
        value.reshape(1, 5, 2, 3),
        None,
        decay,
        rate,
        state.swapaxes(2, 3),
        outputs=2,
    )
    assert bits([delta[0].reshape(1, 5, 6), delta[1].swapaxes(2, 3)]) == bits(linear)


@pytest.mark.parametrize("level", [0, 4])
def test_a_quantized_expert_has_the_bits_of_two_blockwise_products(level):
    x = normal(3, 320)
    layers = [
        (codes(1, 320, 160), normal(1, 320, 10), normal(1, 320), codes(1, 320, 5)) for _ in range(2)
    ]
    settings = {"block_size": 32, "accuracy_level": level}
    sample = one_node(
        "ms.QMoE",
        x,
        normal(3, 1),
        *layers[0][:3],
        *layers[1][:3],
        None,
        None,
        None,
        layers[0][3],
        layers[1][3],
        activation_type="identity",
        **settings,
    )
    for weights, scales, bias, zero_points in layers:
        [x] = run(
            "ms.MatMulNBits",
            x,
            weights,
            scales,
            zero_points,
            None,
            bias[0],
            K=320,
            N=320,
            **settings,
        )
    assert bits(sample.on_samebit()) == bits([x])
    options = samebit.SessionOptions()
    options.add_session_config_entry("mlas.qnbit.force_fp32", "1")
    assert (bits(sample.on_samebit(sess_options=options)) == bits([x])) == (level == 0)


def test_a_search_gives_a_prompt_the_same_bits_alone_and_with_a_cache_that_has_room():
    def search(prompts, **settings):
        return run("ms.BeamSearch", prompts, *BEAMS, **settings | STARTING | {"early_stopping": 0})

    together = search(PROMPTS, decoder=gpt())
    assert bits(search(PROMPTS[2:], decoder=gpt())) == bits([part[2:] for part in together])
    assert bits(search(PROMPTS, decoder=gpt(has_room=True))) == bits(together)
    growing, roomy = (
        search(SOUNDS, **encoder_and_decoder("whisper", has_room=x)) for x in (False, True)
    )
    assert bits(roomy) == bits(growing)


def test_sampling_draws_from_the_likeliest_tokens_in_proportion():
    def draw(seed):
        return run(
            "ms.Sampling",
            np.tile(PROMPTS[1], (4000, 1)),
            i32([5]),
            *[None] * 6,
            i32([seed]),
            decoder=gpt(),
            top_p=0.9,
            temperature=2.0,
            **ENDS | {"eos_token_id": -1},
            outputs=2,
        )

    one_beam = i32([5]), i32([0]), i32([1]), i32([1]), f32([1])
    scores = (
        one_node("ms.BeamSearch", PROMPTS[1:2], *one_beam, decoder=gpt(), **ENDS, outputs=3)
        .on_ort()[2]
        .ravel()
    )
    shares = np.exp(scores / 2) / np.exp(scores / 2).sum()
    is_kept = np.array([shares[shares > share].sum() < 0.9 for share in shares])
    assert 2 < is_kept.sum() < len(shares)
    sequences, filtered = draw(1)
    assert ((filtered[0] > -1e19) == is_kept).all()
    counts = np.bincount(sequences[:, -1], minlength=len(shares))
    assert not counts[~is_kept].any()
    assert counts / 4000 == pytest.approx(shares * is_kept / shares[is_kept].sum(), abs=0.025)
    # Another node in the same place, whose seed has the same bits, draws the same numbers.
    uniform = run("RandomUniformLike", sequences, seed=2.0, dtype=onnx.TensorProto.DOUBLE)[0][:, -1]
    totals = np.exp(filtered[0] - filtered[0].max(), dtype=float).cumsum()
    drawn = np.searchsorted(totals, uniform * totals[-1], side="right")
    assert (draw(f32(2).view(i32))[0][:, -1] == drawn).all()


def test_the_chance_of_silence_is_that_of_its_token_at_the_first_step():
    settings = encoder_and_decoder("whisper") | STARTING | {"outputs": 5}
    sample = one_node("ms.WhisperBeamSearch", SOUNDS, *BEAMS[:5], no_speech_token_id=7, **settings)
    with pytest.raises(samebit.Error, match="cross_qk and extra_decoding_ids are not supported"):
        sample.on_samebit()
    sample.model.graph.node[0].output[3] = ""
    del sample.model.graph.output[3]
    *_, scores, silence = sample.on_samebit()
    assert silence == pytest.approx(np.exp(scores[0, :, 0, 7]), rel=1e-5)
