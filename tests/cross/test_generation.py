"""SmolLM2 on emulated CPUs draws the host's tokens, and restores what the host has compressed.

The engine and the sampler are foreign. The tokenizer and the entropy coder stay on the host.
This runs in build/models-venv.
"""

import json
import lzma
import subprocess

import demo
import foreign_python
import numpy as np
import pytest

import compress
import samebit
from zoo import smollm

pytestmark = pytest.mark.parametrize("cpu", ["aarch64", "riscv64"])

SETTINGS = {"temperature": 0.8, "top_k": 50, "top_p": 0.95, "seed": 7}
COUNT = 16
TEXT = b"A file that is compressed on one machine can be restored on another, bit for bit.\n"

SAMPLE = """
import json, platform, sys, samebit
prompt, settings, count = json.loads(sys.argv[2])
generator = samebit.TextGenerator(sys.argv[1])
tokens = generator.stream_tokens(prompt, samebit.Sampler(**settings), max_tokens=count)
print(json.dumps([platform.machine(), list(tokens)]))
"""
PREDICT = """
import json, sys, samebit
generator = samebit.TextGenerator(sys.argv[1])
for line in sys.stdin:
    logits = generator.logits(*json.loads(line))
    print(json.dumps([samebit.Sampler().weights(row).tolist() for row in logits]), flush=True)
"""


def test_sampled_tokens_are_those_of_the_host(cpu):
    generator = samebit.TextGenerator(smollm.folder())
    prompt = generator.tokenizer.encode("Once upon a time")
    expected = list(generator.stream_tokens(prompt, samebit.Sampler(**SETTINGS), max_tokens=COUNT))
    assert len(expected) == COUNT
    python, request = foreign_python.with_samebit(cpu), json.dumps([prompt, SETTINGS, COUNT])
    answer = demo.output_of(python, "-c", SAMPLE, smollm.folder(), request)
    assert json.loads(answer) == [cpu, expected]


def test_the_host_s_archive_is_restored(cpu):
    model = compress.Model(smollm.folder())
    archive = compress.compress(model, TEXT)
    assert len(archive) < len(lzma.compress(TEXT))
    command = [foreign_python.with_samebit(cpu), "-c", PREDICT, smollm.folder()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as far:

        def predict(tokens, first):
            print(json.dumps([tokens, first]), file=far.stdin, flush=True)
            return iter(np.array(json.loads(far.stdout.readline()), np.int32))

        model.predict = predict
        assert compress.restore(model, archive) == TEXT
