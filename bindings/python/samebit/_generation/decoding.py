"""The loops that draw tokens: for one sequence, with speculation, and for a batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from samebit._generation.caches import Cache
from samebit._generation.decoder import Decoder
from samebit._generation.lookup import PromptLookup
from samebit._generation.sampler import Sampler
from samebit._generation.streaming import Reply


@dataclass
class Statistics:
    """Counts of tokens, over a generator's life."""

    reused: int = 0
    """Those of prompts that were already in the cache."""
    guessed: int = 0
    accepted: int = 0
    """The guesses that were right."""


def read_prefix(cache: Cache, tokens: Sequence[int], statistics: Statistics) -> None:
    """Makes the cache hold exactly these tokens."""
    known = cache.keep_prefix_of(tokens)
    statistics.reused += known
    cache.read(tokens[known:])


def draw_tokens(
    cache: Cache, reply: Reply, sampler: Sampler, speculates: bool, statistics: Statistics
) -> Iterator[None]:
    """Adds tokens to the reply until it ends, and pauses after each.

    The cache holds all of the prompt but its last token. A guess is kept only if it is the token
    that is drawn anyway, so guessing cannot change the text.
    """
    lookup = PromptLookup(reply.sequence) if speculates else None
    while not reply.has_ended:
        guesses = lookup.guess(reply.room - 1) if lookup else []
        statistics.guessed += len(guesses)
        right = 0
        for logits in cache.score([[reply.sequence[-1], *guesses]])[0]:
            token = sampler.draw(logits, len(reply.sequence))
            reply.add(token)
            if lookup:
                lookup.append(token)
            yield
            if reply.has_ended or guesses[right : right + 1] != [token]:
                break
            right += 1
        statistics.accepted += right
        if right < len(guesses):
            cache.rewind(len(cache.rows[0]) - len(guesses) + right)
        if lookup:
            lookup.settle(right=right, wrong=len(guesses) - right)


def draw_batch(decoder: Decoder, cache: Cache, replies: Sequence[Reply], sampler: Sampler) -> None:
    """As `draw_tokens`, with a row of the cache for each reply. Those that end leave the batch."""
    while True:
        logits = cache.score([reply.sequence[-1:] for reply in replies])
        for reply, row in zip(replies, logits, strict=True):
            reply.add(sampler.draw(row[0], len(reply.sequence)))
        going = [row for row, reply in enumerate(replies) if not reply.has_ended]
        if not going:
            return
        if len(going) < len(replies):
            cache = Cache.gather(decoder, [(cache, row) for row in going])
            replies = [replies[row] for row in going]
