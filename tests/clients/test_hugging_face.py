"""optimum, sentence-transformers and onnxruntime-extensions, under `samebit exec`.

They need PyTorch, and so have an environment of their own, in which samebit's module is abi3.
"""

import demo
import numpy as np
import onnx
import pytest
from answers import JOBS, held_to_ort
from programs import Program

from zoo import converted, exports, text


@pytest.fixture(scope="module")
def jobs():
    folder = demo.ROOT / "build" / "clients" / "hugging-face"
    demo.output_of(exports.python(), "-m", "venv", "--system-site-packages", folder)
    requirements = ["-r", JOBS.with_name("hugging-face.txt"), *exports.LIBRARIES]
    demo.output_of(
        folder / "bin/python", "-m", "pip", "install", "--no-compile", ".", *requirements
    )
    return Program([folder / "bin/python", JOBS], {"HF_HUB_OFFLINE": 1})


def with_tokenizer(repository, *files):
    for file in ("tokenizer.json", "tokenizer_config.json", *files):
        repository.file(file)
    return repository.checkpoint()


def test_optimum_exports_optimises_and_quantizes(jobs, executable, tmp_path):
    checkpoint = with_tokenizer(text.DISTILBERT, "vocab.txt")
    Program([executable, "exec", "--", *jobs.command], jobs.variables).run(
        "optimum_shrink", checkpoint, tmp_path
    )
    operators = {node.op_type for node in onnx.load(tmp_path / "both.onnx").graph.node}
    assert {"QAttention", "SkipLayerNormalization", "MatMulInteger"} <= operators
    arguments = checkpoint, tmp_path, text.QUESTION, text.PASSAGE
    report = held_to_ort(jobs, "optimum_answer", *arguments, bound=1e-4)
    assert report["answer"]["labels"] == ["Margaret Olsen"] * 3


def test_optimum_generates(jobs, tmp_path):
    checkpoint, prompt = with_tokenizer(converted.DISTILGPT2), "The lighthouse keeper"
    report = held_to_ort(
        jobs, "optimum_generate", checkpoint, tmp_path / "onnx", prompt, bound=1e-4
    )
    assert len(report["answer"]["text"].removeprefix(prompt).split()) > 8
    assert "_native.abi3.so" in report["runtime"]["process_map"]


def test_sentence_transformers_puts_like_sentences_together(jobs, minilm_folder):
    sentences = ["The ferry leaves at dawn.", "The boat departs early.", "Bake the bread slowly."]
    report = held_to_ort(jobs, "sentence_transformers", minilm_folder, *sentences, bound=1e-5)
    ferry, boat, bread = np.array(report["answer"]["numbers"])
    assert ferry @ boat > ferry @ bread + 0.2


@pytest.mark.parametrize(
    ("repository", "files"),
    [(text.DISTILBERT, ["vocab.txt"]), (converted.DISTILGPT2, ["vocab.json", "merges.txt"])],
    ids=["wordpiece", "bpe"],
)
def test_the_tokenizers_of_onnxruntime_extensions(jobs, repository, files):
    checkpoint = with_tokenizer(repository, *files)
    assert (
        len(held_to_ort(jobs, "extensions", checkpoint, text.SENTENCE, bound=0)["answer"]["ids"])
        > 15
    )
