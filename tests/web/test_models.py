"""Real models have their native fingerprints. This runs in build/models-venv."""

import numpy as np
import pytest

import samebit
from workload import Workload
from zoo import models, smollm

DECODED_TOKENS = 20


def decoding():
    """A prompt, and then a call for each token that greedy decoding adds to it."""
    generator = samebit.TextGenerator(smollm.folder())
    prompt = generator.tokenizer.encode("Once upon a time")
    greedy = samebit.Sampler(temperature=0)
    tokens = list(generator.stream_tokens(prompt, greedy, max_tokens=DECODED_TOKENS))
    assert len(tokens) == DECODED_TOKENS
    calls = [
        {"input_ids": np.int64([new]), "attention_mask": np.ones((1, length), np.int64)}
        for length, new in enumerate([prompt, *([token] for token in tokens)], len(prompt))
    ]
    path = smollm.folder() / "model.onnx"
    outputs = [output.name for output in samebit.InferenceSession(path).get_outputs()]
    carried = {x.replace("present", "past_key_values"): outputs.index(x) for x in outputs[1:]}
    calls[0] |= dict.fromkeys(carried, np.zeros((1, 3, 0, 64), np.float32))
    return Workload(path, calls, carried)


def native_fingerprints(workload):
    session = samebit.InferenceSession(workload.path)
    fingerprints = []

    def run(inputs):
        outputs = session.run(None, inputs)
        fingerprints.append(samebit.fingerprint(outputs))
        return outputs

    workload.play(run)
    return fingerprints


@pytest.fixture(scope="module")
def workloads():
    loaded = {name: models.load(name) for name in ("minilm", "minilm-int8", "resnet18")}
    return {name: Workload(x.path, [x.inputs]) for name, x in loaded.items()} | {
        "smollm2": decoding()
    }


@pytest.fixture(scope="module")
def expected(workloads):
    return {name: native_fingerprints(workload) for name, workload in workloads.items()}


def test_real_models_have_the_native_bits(site, configuration, workloads, expected):
    jobs = {name: site.add_workload(workload) for name, workload in workloads.items()}
    assert configuration.call(site, "models", workloads=jobs)["fingerprints"] == expected
