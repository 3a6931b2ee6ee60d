"""Folders with a random decoder of one layer and a tokenizer of bytes, as exporters write them."""

import json

import numpy as np
import onnx
from graphs import model_of

END = 256
VOCABULARY = 257
CONTEXT = 700
WINDOW = 8
TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'tool' %}{{ raise_exception('no tools') }}{% endif %}"
    "{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}{{ name | default('assistant') }}:{% endif %}"
)
GENAI_STYLES = ["shared", "window", "state"]
OPTIMUM_STYLES = ["growing", "quantized"]

_GROUPED_ATTENTION = """
    counts = ReduceSum<keepdims = 0>(attention_mask, one)
    last = Sub(counts, one)
    last32 = Cast<to = 6>(last)
    width = Shape<start = 1>(attention_mask)
    total = Squeeze(width)
    total32 = Cast<to = 6>(total)
    mixed, new_key, new_value = com.microsoft.GroupQueryAttention
        <num_heads = 1, kv_num_heads = 1, do_rotary = 1 WINDOW>
        (q, k, v, old_key, old_value, last32, total32, cos, sin)
"""
_PLAIN_ATTENTION = """
    q4 = Unsqueeze(q, one)
    k4 = Unsqueeze(k, one)
    v4 = Unsqueeze(v, one)
    new_key = Concat<axis = 2>(old_key, k4)
    new_value = Concat<axis = 2>(old_value, v4)
    keys = Transpose<perm = [0, 1, 3, 2]>(new_key)
    scores = MatMul(q4, keys)
    counts = CumSum<exclusive = 1>(attention_mask, axis)
    key_places = Unsqueeze(counts, one_two)
    query_places = Unsqueeze(position_ids, one_three)
    hidden = Greater(key_places, query_places)
    masked = Where(hidden, lowest, scores)
    shares = Softmax(masked)
    mixed4 = MatMul(shares, new_value)
    mixed = Squeeze(mixed4, one)
"""
_EMBEDDINGS = {
    "quantized": """
        exact = Gather(table, input_ids)
        bytes, scale, zero = DynamicQuantizeLinear(exact)
        x = DequantizeLinear(bytes, scale, zero)
    """,
    # Each token is added to the one before it, which the state holds.
    "state": """
        alone = Gather(table, input_ids)
        all = Concat<axis = 1>(old_state, alone)
        before = Slice(all, zero, minus_one, one)
        new_state = Slice(all, minus_one, far, one)
        x = Add(alone, before)
    """,
}
_NAMES = {
    "old_key": "past_key_values.0.key",
    "old_value": "past_key_values.0.value",
    "new_key": "present.0.key",
    "new_value": "present.0.value",
    "old_state": "past.0.conv",
    "new_state": "present.0.conv",
}


def _model(style, seed):
    inputs = "int64[b, n] input_ids, int64[b, t] attention_mask"
    inputs += ", float[b, 1, p, size] old_key, float[b, 1, p, size] old_value"
    outputs = "float[b, n, 257] logits, float[b, 1, r, 16] new_key, float[b, 1, r, 16] new_value"
    window = f", local_window_size = {WINDOW}, sliding_window_cache = 1" * (style == "window")
    attention = _GROUPED_ATTENTION.replace("WINDOW", window)
    if style in OPTIMUM_STYLES:
        inputs += ", int64[b, n] position_ids"
        attention = _PLAIN_ATTENTION
    if style == "state":
        inputs += ", float[b, 1, 16] old_state"
        outputs += ", float[b, 1, 16] new_state"
    body = f"""{_EMBEDDINGS.get(style, "x = Gather(table, input_ids)")}
        q = MatMul(x, to_q)
        k = MatMul(x, to_k)
        v = MatMul(x, to_v)
        {attention}
        y = Add(x, mixed)
        logits = MatMul(y, head)
    """
    random = np.random.default_rng(seed)
    angles = np.outer(np.arange(CONTEXT), 0.5 ** np.arange(8))
    floats = {f"to_{name}": random.normal(0, 0.2, (16, 16)) for name in "qkv"} | {
        "table": random.normal(0, 1, (VOCABULARY, 16)),
        "head": random.normal(0, 1, (16, VOCABULARY)),
        "cos": np.cos(angles),
        "sin": np.sin(angles),
        "lowest": -1e30,
    }
    integers = {"one": [1], "one_two": [1, 2], "one_three": [1, 3], "axis": 1}
    if style == "state":
        integers |= {"zero": [0], "minus_one": [-1], "far": [CONTEXT]}
    model = model_of(
        f"decoder ({inputs}) => ({outputs}) {{ {body} }}",
        **{name: np.array(x, np.float32) for name, x in floats.items()},
        **{name: np.array(x, np.int64) for name, x in integers.items()},
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    for value in *model.graph.input, *model.graph.output:
        value.name = _NAMES.get(value.name, value.name)
    for node in model.graph.node:
        for names in node.input, node.output:
            names[:] = [_NAMES.get(name, name) for name in names]
    return model


def _tokenizer():
    """Token n is the byte n, in the printable alphabet that GPT-2 has for bytes."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    stand_ins = iter(range(256, 512))
    vocabulary = {chr(x if x in printable else next(stand_ins)): x for x in range(256)}
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": END, "content": "<end>", "special": True, **flags}],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }


def write(folder, style, seed=0):
    files = {
        "tokenizer.json": _tokenizer(),
        "tokenizer_config.json": {"eos_token": "<end>", "chat_template": TEMPLATE},
    }
    if style in GENAI_STYLES:
        decoder = {"filename": "model.onnx", "head_size": 16, "num_key_value_heads": 1}
        if style == "window":
            decoder["sliding_window"] = {"window_size": WINDOW, "layers": [0]}
        files["genai_config.json"] = {
            "model": {"context_length": CONTEXT, "eos_token_id": END, "decoder": decoder},
            "search": {"past_present_share_buffer": True},
        }
    else:
        files["config.json"] = {"n_positions": CONTEXT, "n_embd": 16, "n_head": 1}
        files["generation_config.json"] = {"eos_token_id": [END]}
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
    onnx.save(_model(style, seed), folder / "model.onnx")
    return folder
