"""Generates text with an exported language model: one prompt and seed give one text."""

import hashlib
import operator
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebit._errors import InvalidArgument
from samebit._generation.caches import Cache
from samebit._generation.decoder import Decoder
from samebit._generation.decoding import Statistics, draw_batch, draw_tokens, read_prefix
from samebit._generation.export import read_export
from samebit._generation.sampler import GREEDY, Sampler, check_count
from samebit._generation.streaming import Reply, TextStream
from samebit._generation.tokenizer import Message, Tokenizer
from samebit._options import SessionOptions
from samebit._session import InferenceSession

Prompt = str | Sequence[Message] | Sequence[int]
Stops = str | Iterable[str]

_LARGEST_BATCH = 16


class TextGenerator:
    """Runs a decoder that onnxruntime-genai's builder or optimum has exported to `folder`.

    `file` chooses among several models there. `speculate` allows guessing tokens from the prompt,
    which changes only the speed. The other arguments are those of `InferenceSession`.

    A prompt is a string, a list of chat messages or a list of tokens.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        file: str | os.PathLike[str] | None = None,
        speculate: bool = True,
        sess_options: SessionOptions | None = None,
        backend: str | None = None,
        threads: int | None = None,
        target: str | None = None,
    ) -> None:
        self._folder = Path(folder).absolute()
        export = read_export(self._folder, file)
        self.session = InferenceSession(
            export.model, sess_options, backend=backend, threads=threads, target=target
        )
        self.speculate = speculate
        self.context_length = export.context_length
        self.end_tokens = set(export.end_tokens)
        self.statistics = Statistics()
        self._decoder = Decoder(export, self.session)
        self._idle_cache: deque[Cache] = deque(maxlen=1)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self._folder)

    def generate(
        self,
        prompt: Prompt,
        sampler: Sampler = GREEDY,
        *,
        max_tokens: int | None = None,
        stop: Stops = (),
    ) -> str:
        """The text that follows the prompt, up to an end token or a stop string."""
        return "".join(self.stream(prompt, sampler, max_tokens=max_tokens, stop=stop))

    def stream(
        self,
        prompt: Prompt,
        sampler: Sampler = GREEDY,
        *,
        max_tokens: int | None = None,
        stop: Stops = (),
    ) -> Iterator[str]:
        """The text of `generate`, in pieces of whole characters."""
        reply = self._begin(prompt, max_tokens, _stop_strings(stop))
        return (text for _ in self._draw(reply, sampler) if (text := reply.take_text()))

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        sampler: Sampler = GREEDY,
        *,
        max_tokens: int | None = None,
        stop: Stops = (),
    ) -> list[str]:
        """What `generate` gives for each prompt."""
        replies = self._draw_all(prompts, sampler, max_tokens, _stop_strings(stop))
        return [reply.take_text() for reply in replies]

    def stream_tokens(
        self, prompt: Prompt, sampler: Sampler = GREEDY, *, max_tokens: int | None = None
    ) -> Iterator[int]:
        """The tokens that follow the prompt, without the end token."""
        reply = self._begin(prompt, max_tokens, None)
        return (
            reply.sequence[position]
            for position, _ in enumerate(self._draw(reply, sampler), len(reply.sequence))
            if position < len(reply.sequence)
        )

    def generate_token_batch(
        self, prompts: Iterable[Prompt], sampler: Sampler = GREEDY, *, max_tokens: int | None = None
    ) -> list[list[int]]:
        """What `stream_tokens` gives for each prompt."""
        return [reply.tokens for reply in self._draw_all(prompts, sampler, max_tokens, None)]

    def logits(self, prompt: Prompt, first: int = 0) -> Iterator[NDArray[np.float32]]:
        """For each token of the prompt from number `first` on, the logits of the one after it."""
        tokens = self._tokens_of(prompt)
        self._room_after(tokens, 0)
        start = range(len(tokens))[first:].start
        return self._score(tokens, start)

    def forget(self) -> None:
        """Frees the cache, whose prefix the next prompt would otherwise reuse."""
        self._idle_cache.clear()

    def model_digest(self) -> str:
        """A SHA-256 digest of the model's file and its external data, which are read again."""
        source = self.session._source.pinned(self.session._engine)
        digest = hashlib.sha256(source.contents)
        digest.update(str(source.data_digest).encode())
        return digest.hexdigest()

    def _tokens_of(self, prompt: Any) -> list[int]:
        if isinstance(prompt, str):
            tokens = self.tokenizer.encode(prompt)
        elif isinstance(prompt, Sequence) and prompt and isinstance(prompt[0], Mapping):
            tokens = self.tokenizer.encode_chat(prompt)
        elif isinstance(prompt, bytes | bytearray):
            raise InvalidArgument("a prompt cannot be bytes; decode it")
        else:
            try:
                tokens = list(map(operator.index, prompt))
            except TypeError as error:
                raise InvalidArgument(
                    "a prompt is a string, a list of messages or a list of tokens"
                ) from error
        if not tokens:
            raise InvalidArgument("the prompt has no tokens")
        vocabulary = self._decoder.vocabulary or 2**31
        for token in min(tokens), max(tokens):
            if not 0 <= token < vocabulary:
                raise InvalidArgument(f"tokens are from 0 to {vocabulary - 1}, and not {token}")
        return tokens

    def _room_after(self, tokens: list[int], max_tokens: int | None) -> int:
        if max_tokens is not None:
            check_count("max_tokens", max_tokens)
        room = (self.context_length or sys.maxsize) - len(tokens)
        needed = 1 if max_tokens is None else max_tokens
        if needed > room:
            more = f" and {needed} more" if needed else ""
            raise InvalidArgument(
                f"the model's context has room for {self.context_length} tokens, "
                f"but not for the prompt's {len(tokens)}{more}"
            )
        return room if max_tokens is None else max_tokens

    def _begin(self, prompt: Prompt, max_tokens: int | None, stops: list[str] | None) -> Reply:
        """A reply has text only if it has a list of stop strings, which may be empty."""
        tokens = self._tokens_of(prompt)
        room = self._room_after(tokens, max_tokens)
        stream = None if stops is None else TextStream(self.tokenizer.decode, tokens, stops)
        return Reply(tokens, room, frozenset(self.end_tokens), stream)

    @contextmanager
    def _cache_of(self, tokens: Sequence[int]) -> Iterator[Cache]:
        """Takes the cache for as long as it is in use, so calls that overlap get their own."""
        try:
            cache = self._idle_cache.pop()
        except IndexError:
            cache = Cache(self._decoder)
        try:
            read_prefix(cache, tokens, self.statistics)
            yield cache
        finally:
            self._idle_cache.append(cache)

    def _score(self, tokens: list[int], start: int) -> Iterator[NDArray[np.float32]]:
        chunk = self._decoder.scored_chunk
        with self._cache_of(tokens[:start]) as cache:
            for first in range(start, len(tokens), chunk):
                yield from np.asarray(cache.score([tokens[first : first + chunk]])[0], np.float32)

    def _draw(self, reply: Reply, sampler: Sampler) -> Iterator[None]:
        _check_sampler(sampler)
        speculates = self.speculate and self._decoder.can_speculate
        if not reply.has_ended:
            with self._cache_of(reply.sequence[:-1]) as cache:
                yield from draw_tokens(cache, reply, sampler, speculates, self.statistics)

    def _draw_all(
        self,
        prompts: Iterable[Prompt],
        sampler: Sampler,
        max_tokens: int | None,
        stops: list[str] | None,
    ) -> list[Reply]:
        _check_sampler(sampler)
        if isinstance(prompts, str):
            raise InvalidArgument("a batch is a list of prompts, and not one string")
        replies = [self._begin(prompt, max_tokens, stops) for prompt in prompts]
        size = _LARGEST_BATCH if self._decoder.can_batch and max_tokens != 0 else 1
        for first in range(0, len(replies), size):
            group = replies[first : first + size]
            if len(group) == 1:
                deque(self._draw(group[0], sampler), maxlen=0)
            else:
                draw_batch(self._decoder, self._read_prompts(group), group, sampler)
        return replies

    def _read_prompts(self, replies: Sequence[Reply]) -> Cache:
        """Reads each prompt alone, so that none is padded and a common prefix is read once."""
        rows = []
        for reply in replies:
            with self._cache_of(reply.sequence[:-1]) as cache:
                rows.append((Cache.gather(self._decoder, [(cache, 0)]), 0))
        return Cache.gather(self._decoder, rows)


def _check_sampler(sampler: object) -> None:
    if not isinstance(sampler, Sampler):
        raise InvalidArgument(f"the sampler must be a samebit.Sampler, not {sampler!r}")


def _stop_strings(stop: Stops) -> list[str]:
    stops = list(stop) if isinstance(stop, Iterable) and not isinstance(stop, str) else [stop]
    if not all(isinstance(text, str) and text for text in stops):
        raise InvalidArgument(f"stop strings must be strings that are not empty, not {stops}")
    return stops
