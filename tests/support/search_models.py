"""Tiny seeded language models, as the subgraphs that the search operators take."""

import numpy as np
import onnx.parser
from onnx import numpy_helper

VOCABULARY = 16
WIDTH = 8
CACHE = "float[rows, 2, {}, 4]"
"""Two heads of four elements."""

_random = np.random.default_rng(18)
_WEIGHTS = {
    "words": (VOCABULARY, WIDTH),
    "places": (32, WIDTH),
    "projection": (WIDTH, 3 * WIDTH),
    "bias": (3 * WIDTH,),
    "unembedding": (WIDTH, VOCABULARY),
}
_WEIGHTS = {name: _random.standard_normal(shape, np.float32) for name, shape in _WEIGHTS.items()}
_LOGITS = f"float[rows, tokens, {VOCABULARY}] logits"
_READ_OUT = "bounded = Tanh(attended) logits = MatMul(bounded, unembedding)"
_MULTI_HEAD = "com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = {}>"


def _graph(inputs, outputs, body):
    graph = onnx.parser.parse_graph(f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{{body}}}")
    read = {name for node in graph.node for name in node.input}
    graph.initializer.extend(
        numpy_helper.from_array(x, name) for name, x in _WEIGHTS.items() if name in read
    )
    return graph


def _caches(when, kind, length):
    return [f"{CACHE.format(length)} {when}_{part}_{kind}_0" for part in ("key", "value")]


def gpt(has_room=False):
    """With `has_room`, the cache is as long as max_length from the start."""
    inputs = ["int32[rows, tokens] input_ids", "int32[rows, tokens] position_ids"]
    inputs += ["int32[rows, total] attention_mask", "float[2, rows, 2, past, 4] past_0"]
    inputs += ["int32[1] past_sequence_length"] * has_room
    length = ', "", past_sequence_length' * has_room
    body = f"""
        word = Gather(words, input_ids)
        place = Gather(places, position_ids)
        embedded = Add(word, place)
        attended, present_0 = com.microsoft.Attention
            <num_heads = 2, unidirectional = 1, scale = 0.05,
             past_present_share_buffer = {has_room:d}>
            (embedded, projection, bias, attention_mask, past_0{length})
        {_READ_OUT}"""
    return _graph(inputs, [_LOGITS, "float[2, rows, 2, total, 4] present_0"], body)


def _decoding(tokens, past, cross, mask):
    """One layer that attends to its own tokens, and then to the encoder's."""
    return f"""
        word = Gather(words, {tokens})
        own, present_key_self_0, present_value_self_0 =
            {_MULTI_HEAD.format(1)} (word, word, word{past})
        heard = {_MULTI_HEAD.format(0)} (own, {cross}_key_cross_0, {cross}_value_cross_0{mask})
        both = Add(own, heard)
        attended = Add(both, word)
        {_READ_OUT}"""


def encoder_and_decoder(kind, encoder_decodes=True, has_room=False):
    """The attributes `encoder` and `decoder`, for "t5" or "whisper"."""
    is_t5 = kind == "t5"
    mask = ', "", encoder_attention_mask' * is_t5
    masks = ["int32[rows, heard_length] encoder_attention_mask"] * is_t5
    source = "int32[rows, heard_length]" if is_t5 else f"float[rows, heard_length, {WIDTH}]"
    inputs = [f"{source} encoder_input_ids", *masks]
    outputs = _caches("present", "cross", "heard_length")
    body = f"""
        encoder_hidden_states = {"Gather(words, " if is_t5 else "Tanh("}encoder_input_ids)
        heads = Constant <value_ints = [0, 0, 2, 4]> ()
        split = Reshape(encoder_hidden_states, heads)
        present_key_cross_0 = Transpose <perm = [0, 2, 1, 3]> (split)
        present_value_cross_0 = Neg(present_key_cross_0)"""
    if encoder_decodes:
        inputs.append("int32[rows, tokens] decoder_input_ids")
        states = f"float[rows, heard_length, {WIDTH}] encoder_hidden_states"
        outputs = [_LOGITS, states, *_caches("present", "self", "tokens"), *outputs]
        body += _decoding("decoder_input_ids", "", "present", mask)
    encoder = _graph(inputs, outputs, body)

    inputs = ["int32[rows, 1] input_ids", *masks, *_caches("past", "self", "past")]
    inputs += _caches("past", "cross", "heard_length")
    past = ', "", "", "", past_key_self_0, past_value_self_0'
    if has_room:
        inputs += ["int32[1] past_sequence_length", "int32[1] beam_width"]
        inputs += ["int32[batch, beams, longest] cache_indirection"]
        past += ", past_sequence_length, cache_indirection"
    outputs = [_LOGITS, *_caches("present", "self", "total")]
    decoder = _graph(inputs, outputs, _decoding("input_ids", past, "past", mask))
    return {"encoder": encoder, "decoder": decoder, "model_type": 1 if is_t5 else 2}
