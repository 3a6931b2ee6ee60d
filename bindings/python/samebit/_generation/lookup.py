"""Guesses a text's next tokens from what followed the same words earlier in it."""

from collections.abc import Sequence

_KEY = 4
"""How many tokens must match before anything is guessed."""
_SIZES = (11, 7, 3, 1)
"""The lengths of guesses. They are few because the engine binds each new shape of input."""
_FIRST_CREDIT = 3
_MOST_CREDIT = 32
_CREDIT_PER_RUN = 1 / 32


class PromptLookup:
    """Pays for wrong guesses with credit, which right guesses earn, and every run a little.

    So a text of n tokens has at most 3 + n / 32 more wrong guesses than right ones.
    """

    def __init__(self, prompt: Sequence[int]) -> None:
        self._tokens: list[int] = []
        self._followers: dict[tuple[int, ...], int] = {}
        """For each run of _KEY tokens, the position after its latest occurrence."""
        self._source = 0
        """The position whose token is expected next, if `_matched` is not 0."""
        self._matched = 0
        self._credit: float = _FIRST_CREDIT
        for token in prompt:
            self.append(token)

    def append(self, token: int) -> None:
        goes_on = self._matched > 0 and self._tokens[self._source] == token
        self._tokens.append(token)
        key = tuple(self._tokens[-_KEY:])
        if goes_on:
            self._source += 1
            self._matched += 1
        else:
            self._source = self._followers.get(key, 0)
            self._matched = _KEY if self._source else 0
        self._followers[key] = len(self._tokens)

    def guess(self, most: int) -> list[int]:
        """The longer the text has matched, the more tokens are guessed."""
        limit = min(most, self._credit, self._matched - 2)
        size = next((size for size in _SIZES if size <= limit), 0)
        # A source that is near the end is a text that repeats with that period.
        period = len(self._tokens) - self._source
        return [self._tokens[self._source + index % period] for index in range(size)]

    def settle(self, *, right: int, wrong: int) -> None:
        self._credit = min(self._credit + right - wrong + _CREDIT_PER_RUN, _MOST_CREDIT)
