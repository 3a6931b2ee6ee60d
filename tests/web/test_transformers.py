"""transformers.js in Chromium, with the package in place of onnxruntime-web.

This runs in build/models-venv.
"""

import json
import shutil
import sys
from pathlib import Path

import demo
import numpy as np
import onnx
import pytest
import web_hosts

import samebit
from zoo import smollm, text

PROMPT = "Once upon a time"
COUNT = 12


def lay_out_models(folder):
    """As the Hugging Face Hub has them for transformers.js."""
    for name in ("minilm", "smollm2"):
        (folder / name / "onnx").mkdir(parents=True)
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(text.MINILM.file(file), folder / "minilm" / file)
        shutil.copyfile(smollm.WEIGHTS.file(file), folder / "smollm2" / file)
    for file in ("onnx/model.onnx", "onnx/model_quantized.onnx"):
        (folder / "minilm" / file).symlink_to(text.MINILM.file(file))
    decoder = onnx.load(smollm.folder() / "model.onnx")
    # transformers.js sizes an empty cache from the declared shape, where the builder leaves a name.
    for cache in decoder.graph.input[2:]:
        cache.type.tensor_type.shape.dim[3].dim_value = 64
    onnx.save(decoder, folder / "smollm2" / "onnx" / "model_q4.onnx")


@pytest.fixture(scope="module")
def served(new_project):
    project = new_project("transformers-app")
    web_hosts.npm(project, "exec", "vite", "build")
    lay_out_models(project / "dist" / "models")
    job = {"sentence": text.SENTENCE, "prompt": PROMPT, "count": COUNT}
    (project / "dist" / "job.json").write_text(json.dumps(job))
    return project / "dist"


@pytest.fixture(scope="module")
def outcome(served):
    with web_hosts.serve(served) as server:
        outcome = web_hosts.visit("chromium", server)
    assert "error" not in outcome, outcome["error"]
    return outcome


def bits_of_the_command_line(model, inputs, folder):
    np.savez(folder / "inputs.npz", **inputs)
    options = ["--data", "inputs.npz", "--output", "outputs.npz"]
    demo.output_of(Path(sys.executable).with_name("samebit"), "run", model, *options, cwd=folder)
    return next(iter(np.load(folder / "outputs.npz").values())).view(np.uint32)


def test_the_build_holds_our_modules_and_none_of_onnx_runtime(served):
    assert sorted(x.name.partition("-")[0] for x in served.rglob("*.wasm")) == ["wasm", "wasm_fma"]


@pytest.mark.parametrize("file", ["model.onnx", "model_quantized.onnx"])
def test_embeddings_have_the_bits_of_the_command_line(outcome, file, tmp_path):
    ids = np.int64([outcome[file]["tokens"]])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    expected = bits_of_the_command_line(text.MINILM.file(f"onnx/{file}"), inputs, tmp_path)
    assert outcome[file]["bits"] == expected.ravel().tolist()


def test_each_generated_token_has_the_logits_of_the_command_line(outcome, tmp_path):
    steps = outcome["generated"]["steps"]
    assert len(steps) == COUNT
    ids = np.int64([steps[-1]["tokens"]])
    model = smollm.folder() / "model.onnx"
    caches = [value.name for value in samebit.InferenceSession(model).get_inputs()[2:]]
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    inputs |= dict.fromkeys(caches, np.zeros((1, 3, 0, 64), np.float32))
    expected = bits_of_the_command_line(model, inputs, tmp_path)[0, -COUNT:]
    np.testing.assert_array_equal([step["bits"] for step in steps], expected)


def test_the_text_is_that_of_the_native_generator(outcome):
    generator = samebit.TextGenerator(smollm.folder())
    expected = generator.generate(PROMPT, samebit.Sampler(temperature=0), max_tokens=COUNT)
    assert outcome["generated"]["text"] == PROMPT + expected
