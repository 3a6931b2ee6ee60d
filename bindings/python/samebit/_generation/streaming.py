"""A reply as it grows: its tokens, the text that is settled, and whether it has ended."""

from collections.abc import Callable, Collection, Sequence

Decode = Callable[[Sequence[int]], str]

_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"
_LONGEST_CHARACTER = 4
"""In bytes, and so in tokens."""


class TextStream:
    """Turns tokens into text, and holds back what may be part of a character or a stop string."""

    def __init__(self, decode: Decode, prompt: Sequence[int], stops: Collection[str]) -> None:
        self._decode = decode
        self._stops = stops
        # A token's text can depend on those before it, as when a leading space is dropped.
        self._context = self._whole_characters_ending(prompt)
        self._pending: list[int] = []
        self._held = ""
        self.has_stopped = False

    def _whole_characters_ending(self, tokens: Sequence[int]) -> list[int]:
        endings = (list(tokens[-count:]) for count in range(1, 2 * _LONGEST_CHARACTER))
        whole = (x for x in endings if (text := self._decode(x)) and text[0] != _INCOMPLETE)
        return next(whole, list(tokens[-1:]))

    def add(self, token: int) -> str:
        self._pending.append(token)
        text = self._pending_text()
        if not text or text.endswith(_INCOMPLETE):
            # The characters before an incomplete one may already hold a stop string.
            return self._release(text) if self._find_stop(self._held + text) is not None else ""
        self._context = self._whole_characters_ending(self._context + self._pending)
        self._pending = []
        return self._release(text)

    def finish(self) -> str:
        """What was held back, but for a character that was never completed."""
        return "" if self.has_stopped else self._held + self._pending_text().rstrip(_INCOMPLETE)

    def _pending_text(self) -> str:
        return self._decode(self._context + self._pending)[len(self._decode(self._context)) :]

    def _find_stop(self, text: str) -> int | None:
        return min((text.index(stop) for stop in self._stops if stop in text), default=None)

    def _release(self, added: str) -> str:
        text = self._held + added
        end = self._find_stop(text)
        self.has_stopped = end is not None
        if end is None:
            starts = (i for i in range(len(text)) for s in self._stops if s.startswith(text[i:]))
            end = next(starts, len(text))
        self._held = text[end:]
        return text[:end]


class Reply:
    def __init__(
        self, prompt: list[int], room: int, end_tokens: Collection[int], stream: TextStream | None
    ) -> None:
        self.sequence = list(prompt)
        """The prompt, and then the reply."""
        self.room = room
        """How many more tokens may be added."""
        self._start = len(prompt)
        self._end_tokens = end_tokens
        self._stream = stream
        self._text = ""

    @property
    def has_ended(self) -> bool:
        return self.room == 0

    @property
    def tokens(self) -> list[int]:
        return self.sequence[self._start :]

    def add(self, token: int) -> None:
        if token in self._end_tokens:
            self.room = 0
        else:
            self.sequence.append(token)
            self.room -= 1
            if self._stream:
                self._text += self._stream.add(token)
                self.room = 0 if self._stream.has_stopped else self.room
        if self._stream and self.has_ended:
            self._text += self._stream.finish()

    def take_text(self) -> str:
        """The text that has been settled since the last call."""
        text, self._text = self._text, ""
        return text
