"""SmolLM2 gives one text for one prompt and seed, and compresses text better than xz."""

import lzma

import demo
import pytest

import compress
import samebit
from zoo import smollm

SAMPLER = samebit.Sampler(temperature=0.8, top_k=50, top_p=0.95, seed=7)
COUNT = 300
PASSAGE = (demo.ROOT / "LICENSE").read_text()[:1500]


def chat(text):
    return [{"role": "user", "content": text}]


PROMPT = chat("Tell a story that often repeats this line: 'The old lighthouse keeper went home.'")


def endless(**options):
    generator = samebit.TextGenerator(smollm.folder(), **options)
    generator.end_tokens.clear()
    return generator


@pytest.fixture(scope="module")
def expected():
    generator = endless(speculate=False, threads=1)
    return list(generator.stream_tokens(PROMPT, SAMPLER, max_tokens=COUNT))


def test_it_answers_a_question():
    generator = samebit.TextGenerator(smollm.folder())
    assert "Paris" in generator.generate(chat("What is the capital of France?"), max_tokens=20)


def test_speculation_and_threads_change_no_token(expected, report):
    generator = endless(threads=2)
    assert list(generator.stream_tokens(PROMPT, SAMPLER, max_tokens=COUNT)) == expected
    assert generator.statistics.guessed > 0
    report(f"SmolLM2, {COUNT} sampled tokens: {generator.statistics}")


def test_a_reused_prefix_changes_no_token(expected):
    generator = endless(speculate=False)
    generator.generate(chat("Tell a story about a cat."), max_tokens=5)
    assert list(generator.stream_tokens(PROMPT, SAMPLER, max_tokens=COUNT)) == expected
    assert generator.statistics.reused > 20


def test_a_batch_changes_no_token(expected):
    prompts = ["Once", PROMPT, PASSAGE[:600]]
    assert endless().generate_token_batch(prompts, SAMPLER, max_tokens=COUNT)[1] == expected


def test_a_reply_that_is_read_as_a_prompt_goes_on_alike(expected):
    generator = endless()
    prompt = generator.tokenizer.encode_chat(PROMPT) + expected[:-20]
    assert list(generator.stream_tokens(prompt, SAMPLER, max_tokens=20)) == expected[-20:]


def test_a_text_is_restored_from_less_than_xz_makes(report):
    model, data = compress.Model(smollm.folder()), (demo.ROOT / "README.md").read_bytes()[:1000]
    archive, peer = compress.compress(model, data), lzma.compress(data, preset=9)
    assert compress.restore(model, archive) == data
    assert len(archive) < len(peer)
    report(f"{len(data)} bytes of README.md: {len(archive)} with SmolLM2, {len(peer)} with xz")
