"""Text as the inputs of MiniLM and DistilBERT, and their outputs as embeddings and answers."""

import functools
from collections.abc import Sequence

import numpy as np
import tokenizers

from zoo.cache import Repository
from zoo.session import Array, Session, Tensors

MINILM = Repository("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
DISTILBERT = Repository(
    "distilbert/distilbert-base-cased-distilled-squad", "564e9b582944a57a3e586bbb98fd6f0a4118db7f"
)

SENTENCE = "The ferry leaves the harbour at dawn and reaches the island before the market opens."
QUESTION = "Who repaired the lighthouse?"
PASSAGE = (
    "The lighthouse on Gull Rock was built in 1874 by Thomas Reed. A storm cracked its lantern in "
    "1921, and the harbour stayed dark for three winters until Margaret Olsen repaired it with "
    "glass from Bergen."
)


@functools.cache
def _tokenizer(repository: Repository) -> tokenizers.CompiledTokenizer:
    return tokenizers.Tokenizer.from_file(str(repository.file("tokenizer.json"))).compile()


def _right_padded(rows: Sequence[Sequence[int]], length: int) -> Tensors:
    ids = np.zeros((len(rows), length), np.int64)
    mask = np.zeros_like(ids)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
        mask[index, : len(row)] = 1
    return {"input_ids": ids, "attention_mask": mask}


def sentence_inputs(sentences: Sequence[str], length: int | None = None) -> Tensors:
    """MiniLM's inputs, cut or right-padded to `length` tokens: by default, the longest row's."""
    rows = [_tokenizer(MINILM).encode(text, padding=None).ids[:length] for text in sentences]
    inputs = _right_padded(rows, length or max(map(len, rows)))
    return inputs | {"token_type_ids": np.zeros_like(inputs["input_ids"])}


def embed(session: Session, sentence: str) -> Array:
    """MiniLM's sentence embedding: the mean over the tokens, scaled to unit length."""
    (hidden,) = session.run(None, sentence_inputs([sentence]))
    mean: Array = hidden[0].mean(axis=0, dtype=np.float64)
    return mean / float(np.linalg.norm(mean))


def question_inputs(question: str, passage: str, length: int | None = None) -> Tensors:
    """DistilBERT's inputs, cut or right-padded to `length` tokens if that is given."""
    row = _tokenizer(DISTILBERT).encode((question, passage), padding=None).ids[:length]
    return _right_padded([row], length or len(row))


def answer(session: Session, question: str, passage: str) -> str:
    """The text between DistilBERT's likeliest first token and its likeliest last one."""
    inputs = question_inputs(question, passage)
    start, end = (logits.argmax() for logits in session.run(None, inputs))
    return str(_tokenizer(DISTILBERT).decode(inputs["input_ids"][0, start : end + 1].tolist()))
