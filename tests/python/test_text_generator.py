"""samebit.TextGenerator on tiny random decoders, with each kind of cache."""

import functools
import json
import shutil
import sys

import demo
import numpy as np
import pytest
import tiny_decoders
from tiny_decoders import CONTEXT, END, GENAI_STYLES, OPTIMUM_STYLES, VOCABULARY

import samebit
from samebit import Sampler, TextGenerator
from samebit._generation import caches
from samebit._generation.lookup import PromptLookup
from samebit._generation.streaming import Reply, TextStream

# So cold that texts repeat themselves, and some guesses are right.
SAMPLER = Sampler(temperature=0.4, top_k=20, top_p=0.95, seed=3)
LONG_PROMPT = np.random.default_rng(0).integers(0, 256, 300).tolist()
PROMPTS = [LONG_PROMPT, [5], LONG_PROMPT[:250], [*LONG_PROMPT[:30], 9, 9]]

every_style = pytest.mark.parametrize("style", GENAI_STYLES + OPTIMUM_STYLES)


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return functools.cache(lambda style: tiny_decoders.write(tmp_path_factory.mktemp(style), style))


@pytest.fixture
def generator(folder_of):
    return TextGenerator(folder_of("shared"), threads=1)


@functools.cache
def plain_logits(folder, style):
    """A function from a sequence to its last logits, which uses no code of the generator's."""
    session = samebit.InferenceSession(folder / "model.onnx", backend="reference")
    names = [value.name for value in session.get_inputs()]
    pasts = [name for name in names if name.startswith("past")]
    room = 2 * tiny_decoders.WINDOW if style == "window" else 0
    shapes = [(1, 1, room, 16), (1, 1, room, 16), (1, 1, 16)]
    known = {(): [None, *(np.zeros(shape, np.float32) for shape in shapes)]}

    def logits(tokens):
        for count in range(1, len(tokens) + 1):
            if (key := tuple(tokens[:count])) not in known:
                feed = dict(zip(pasts, known[key[:-1]][1:], strict=False))
                feed |= {"input_ids": [key[-1:]], "attention_mask": [[1] * count]}
                feed |= {"position_ids": [[count - 1]]} if "position_ids" in names else {}
                known[key] = session.run(None, feed)
        return known[tuple(tokens)][0][0, 0]

    return logits


def plain_tokens(folder, style, prompt, count, end_tokens=(END,)):
    sequence = list(prompt)
    for _ in range(count):
        token = SAMPLER.draw(plain_logits(folder, style)(sequence), len(sequence))
        if token in end_tokens:
            break
        sequence.append(token)
    return sequence[len(prompt) :]


@every_style
@pytest.mark.parametrize("speculate", [False, True])
def test_tokens_are_those_of_a_plain_loop_whatever_came_before(folder_of, style, speculate):
    generator = TextGenerator(folder_of(style), speculate=speculate, threads=1)
    generator.end_tokens.clear()
    for prompt in PROMPTS:
        expected = plain_tokens(folder_of(style), style, prompt, 60, ())
        assert list(generator.stream_tokens(prompt, SAMPLER, max_tokens=60)) == expected
        again = generator.stream_tokens(prompt + expected[:50], SAMPLER, max_tokens=10)
        assert list(again) == expected[50:]
    counts = generator.statistics
    if speculate and style in ("shared", "growing"):
        assert 0 < counts.accepted < counts.guessed
    else:
        assert counts.guessed == 0


@every_style
def test_a_batch_gives_each_prompt_its_own_tokens(folder_of, style):
    generator = TextGenerator(folder_of(style), threads=1)
    generator.end_tokens = {plain_tokens(folder_of(style), style, PROMPTS[1], 4, ())[-1]}
    expected = [plain_tokens(folder_of(style), style, x, 30, generator.end_tokens) for x in PROMPTS]
    assert len(set(map(len, expected))) > 1
    assert generator.generate_token_batch(PROMPTS, SAMPLER, max_tokens=30) == expected


@every_style
def test_logits_have_the_bits_of_one_token_at_a_time(folder_of, style):
    generator = TextGenerator(folder_of(style), threads=1)
    expected = [plain_logits(folder_of(style), style)(LONG_PROMPT[: n + 1]) for n in range(300)]
    for first in 0, 290, -1:
        logits = list(generator.logits(LONG_PROMPT, first))
        assert samebit.fingerprint(logits) == samebit.fingerprint(expected[first:])


@every_style
def test_a_conversation_reads_only_what_is_new(folder_of, style):
    generator = TextGenerator(folder_of(style), threads=1)
    reply = list(generator.stream_tokens([1, 2, 3], max_tokens=3))
    list(generator.stream_tokens([1, 2, 3, *reply, 4], max_tokens=1))
    assert generator.statistics.reused == 5
    generator.forget()
    list(generator.stream_tokens([1, 2, 3, *reply, 4, 5], max_tokens=1))
    assert generator.statistics.reused == 5


def test_streams_may_be_interleaved_and_abandoned(generator, folder_of):
    expected = [plain_tokens(folder_of("shared"), "shared", x, 20) for x in PROMPTS[:2]]
    streams = [generator.stream_tokens(x, SAMPLER) for x in PROMPTS[:2]]
    assert [[next(x) for x in streams] for _ in range(20)] == np.transpose(expected).tolist()
    del streams
    assert list(generator.stream_tokens(PROMPTS[0], SAMPLER, max_tokens=20)) == expected[0]


def test_a_run_that_is_interrupted_leaves_no_trace(folder_of, monkeypatch):
    generator = TextGenerator(folder_of("window"), threads=1)
    run = generator.session.run_with_iobinding

    def interrupt(binding):
        run(binding)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generator.session, "run_with_iobinding", interrupt)
        next(generator.stream_tokens(LONG_PROMPT))
    expected = plain_tokens(folder_of("window"), "window", LONG_PROMPT, 5)
    assert list(generator.stream_tokens(LONG_PROMPT, SAMPLER, max_tokens=5)) == expected


def test_a_cache_that_fails_to_grow_leaves_no_trace(generator, folder_of, monkeypatch):
    side_by_side = caches._side_by_side

    def run_out(*arguments):
        yield next(side_by_side(*arguments))
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(caches, "_side_by_side", run_out)
        next(generator.stream_tokens(LONG_PROMPT))
    expected = plain_tokens(folder_of("shared"), "shared", [5], 5)
    assert list(generator.stream_tokens([5], SAMPLER, max_tokens=5)) == expected


def test_generation_ends_when_the_context_is_full(generator):
    generator.end_tokens.clear()
    assert len(list(generator.stream_tokens([7] * (CONTEXT - 40)))) == 40
    assert generator.generate_batch(["a", "b"], max_tokens=0) == ["", ""]


def wrong_and_right_guesses(prompt, text):
    lookup, place, wrong, right = PromptLookup(prompt), 0, 0, 0
    while place < len(text):
        guesses = lookup.guess(len(text) - place - 1)
        hits = next((i for i, x in enumerate(guesses) if x != text[place + i]), len(guesses))
        for token in text[place : place + hits + 1]:
            lookup.append(token)
        lookup.settle(right=hits, wrong=len(guesses) - hits)
        place, wrong, right = place + hits + 1, wrong + len(guesses) - hits, right + hits
    return wrong, right


def test_lookup_guesses_most_of_a_copy():
    wrong, right = wrong_and_right_guesses(LONG_PROMPT, LONG_PROMPT)
    assert wrong == 0 and right > 260


def test_lookup_backs_off_where_its_guesses_are_wrong():
    text = [token for new in range(10, 410) for token in (1, 2, 3, 4, new)]
    wrong, right = wrong_and_right_guesses([0], text)
    assert right == 0 and 0 < wrong <= 3 + len(text) / 32


def pieces_of(generator, data, stops=()):
    reply = Reply([65], len(data), {END}, TextStream(generator.tokenizer.decode, [65], stops))
    pieces = []
    while not reply.has_ended:
        reply.add(data[len(reply.tokens)])
        pieces.append(reply.take_text())
    return [piece for piece in pieces if piece]


@pytest.mark.parametrize(
    ("data", "stops", "expected"),
    [
        ("aé😀b".encode(), [], ["a", "é", "😀", "b"]),
        ("a😀".encode()[:-1], [], ["a"]),
        (b"a\xffb", [], ["a", "\ufffdb"]),
        (b"a STOP b", ["STOP"], ["a", " "]),
        (b"STx", ["STOP"], ["STx"]),
        (b"aST", ["STOP"], ["a", "ST"]),
        (b"aaab", ["aab", "x"], ["a"]),
        ("xé😀y".encode(), ["é😀"], ["x"]),
        ([97, 83, END, 98], ["STOP"], ["a", "S"]),
    ],
)
def test_a_stream_has_whole_characters_and_nothing_of_a_stop(generator, data, stops, expected):
    assert pieces_of(generator, data, stops) == expected


def test_text_is_that_of_the_tokens_up_to_a_stop_string(generator):
    tokens = bytes(generator.stream_tokens(list(b"Hello"), Sampler(), max_tokens=80))
    text = tokens.decode(errors="replace").rstrip("\ufffd")
    assert generator.generate("Hello", Sampler(), max_tokens=80) == text
    stop = next(x for x in text[5:] if x.isascii())
    texts = generator.generate_batch(["Hello", "Hi"], Sampler(), max_tokens=80, stop=stop)
    assert texts == [
        text.partition(stop)[0],
        generator.generate("Hi", Sampler(), max_tokens=80, stop=[stop]),
    ]


def test_messages_go_through_the_chat_template(generator):
    messages = [{"role": "user", "content": "Hi"}]
    tokens = [*b"user: Hi", END, *b"assistant:"]
    assert generator.tokenizer.encode_chat(messages) == tokens
    assert generator.tokenizer.encode_chat(messages, name="x")[-3:] == [END, *b"x:"]
    assert generator.generate(messages, max_tokens=9) == generator.generate(tokens, max_tokens=9)
    with pytest.raises(samebit.InvalidArgument, match="no tools"):
        generator.generate([{"role": "tool", "content": ""}])


@pytest.mark.parametrize(
    ("template", "error", "message"),
    [
        ("{{ messages.append(1) }}", samebit.InvalidArgument, "unsafe"),
        ("{% for %}", samebit.MalformedFile, "chat template"),
    ],
)
def test_a_template_file_comes_first_and_runs_in_a_sandbox(tmp_path, template, error, message):
    (tiny_decoders.write(tmp_path, "shared") / "chat_template.jinja").write_text(template)
    with pytest.raises(error, match=message):
        TextGenerator(tmp_path).generate([{"role": "user", "content": "Hi"}])


def test_tokens_need_no_optional_package_and_text_names_it(generator, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert len(list(generator.stream_tokens(np.array([1, 2]), max_tokens=2))) == 2
    with pytest.raises(samebit.Unsupported, match=r"tokenizers.*\[text\]"):
        generator.generate("Hello")


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([1] * CONTEXT, {}, "room for 700 tokens, but not for the prompt's 700 and 1 more"),
        ([1], {"max_tokens": CONTEXT}, "prompt's 1 and 700 more"),
        ([1], {"max_tokens": -1}, "max_tokens"),
        ([1], {"stop": ""}, "stop strings"),
        ([1], {"sampler": 0.7}, "samebit.Sampler"),
        ("", {}, "no tokens"),
        ("\ud800", {}, "not valid Unicode"),
        ([VOCABULARY], {}, "from 0 to 256"),
        ([-1], {}, "from 0 to 256"),
        (["a", "b"], {}, "a prompt is"),
        (b"a", {}, "bytes"),
    ],
)
def test_a_bad_request_is_explained(generator, prompt, options, message):
    with pytest.raises(samebit.InvalidArgument, match=message):
        generator.generate(prompt, **options)


def test_a_folder_that_is_not_a_model_is_explained(tmp_path):
    def expect(error, message, folder=tmp_path):
        with pytest.raises(error, match=message):
            TextGenerator(folder)

    expect(samebit.FileNotFound, "does not exist", tmp_path / "absent")
    expect(samebit.FileNotFound, "not an exported language model")
    config = tmp_path / "config.json"
    config.write_text("{")
    expect(samebit.InvalidArgument, "is a file", config)
    expect(samebit.MalformedFile, "is not JSON")
    config.write_text("{}")
    expect(samebit.FileNotFound, "export the model to ONNX")
    shutil.copy(demo.ROOT / "examples/digits/model.onnx", tmp_path)
    expect(samebit.Unsupported, "not a language model")
    (tmp_path / "genai_config.json").write_text(json.dumps({"model": {}}))
    expect(samebit.MalformedFile, "lacks the entry 'decoder'")
    (tmp_path / "genai_config.json").write_text(json.dumps({"model": 3}))
    expect(samebit.MalformedFile, "wrong type")


def test_file_chooses_among_models(tmp_path):
    digest = TextGenerator(tiny_decoders.write(tmp_path, "growing")).model_digest()
    (tmp_path / "onnx").mkdir()
    (tmp_path / "model.onnx").rename(tmp_path / "onnx/model_q4.onnx")
    with pytest.raises(samebit.FileNotFound, match=r"`file`: onnx/model_q4\.onnx"):
        TextGenerator(tmp_path)
    assert TextGenerator(tmp_path, file="onnx/model_q4.onnx").model_digest() == digest
