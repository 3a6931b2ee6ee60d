"""What a model remembers of some sequences, and the runs that add tokens to them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from samebit._generation.decoder import CHUNK, Array, Decoder, Kind, Slot
from samebit._values import OrtValue

_LINE_BYTES = 64


def _side_by_side(slots: Sequence[Slot], rows: int, capacity: int) -> Iterator[Array]:
    """A buffer for each slot, on cache lines. NumPy asks for huge pages only for a large block."""
    shapes = [(rows, slot.shape[1], capacity, slot.shape[3]) for slot in slots]
    sizes = [math.prod(shape) * s.dtype.itemsize for shape, s in zip(shapes, slots, strict=True)]
    block = np.zeros(sum(sizes) + _LINE_BYTES, np.uint8)
    start = -block.ctypes.data % _LINE_BYTES
    for slot, shape, size in zip(slots, shapes, sizes, strict=True):
        yield np.ndarray(shape, slot.dtype, block, start)
        start += size


class Cache:
    """Holds one sequence, or several if the decoder can batch them. Each starts at position 0."""

    def __init__(self, decoder: Decoder, rows: int = 1) -> None:
        self._decoder = decoder
        self.rows: list[list[int]] = [[] for _ in range(rows)]
        """The tokens that have been through the model."""
        self._capacity = 0
        self._arrays: dict[str, Array] = {}
        self._replaced = [s for s in decoder.slots if s.kind in (Kind.GROWING, Kind.STATE)]
        # Without the logits among the outputs, the engine leaves out the model's head.
        self._scoring = decoder.session.io_binding()
        self._silent = decoder.session.io_binding()
        self._scoring.bind_output(decoder.logits)
        for slot in self._replaced:
            self._scoring.bind_output(slot.present)
            self._silent.bind_output(slot.present)
        self._clear()

    @staticmethod
    def gather(decoder: Decoder, sources: Sequence[tuple["Cache", int]]) -> "Cache":
        """A batch with a copy of one row of each source."""
        batch = Cache(decoder, len(sources))
        batch.rows = [list(cache.rows[row]) for cache, row in sources]
        batch._reserve(max(map(len, batch.rows)) + 1)
        for place, (cache, row) in enumerate(sources):
            length = len(cache.rows[row])
            for name, array in batch._arrays.items():
                array[place, :, :length] = cache._arrays[name][row, :, :length]
        return batch

    def keep_prefix_of(self, tokens: Sequence[int]) -> int:
        """Forgets whatever `tokens` does not start with. Returns how many tokens are left."""
        (known,) = self.rows
        pairs = enumerate(zip(known, tokens, strict=False))
        shared = next((i for i, (a, b) in pairs if a != b), min(len(known), len(tokens)))
        if self._decoder.can_rewind:
            self.rewind(shared)
        elif shared < len(known):
            self._clear()
        return len(self.rows[0])

    def rewind(self, length: int) -> None:
        with self._all_or_nothing():
            del self.rows[0][length:]
            for slot in self._replaced:
                if self._arrays[slot.past].shape[2] > length:
                    self._hold(slot, self._arrays[slot.past][:, :, :length])

    def read(self, tokens: Sequence[int]) -> None:
        """Adds any number of tokens to the only sequence."""
        self._reserve(len(self.rows[0]) + len(tokens) + 1)
        for first in range(0, len(tokens), self._decoder.chunk):
            self._run([tokens[first : first + self._decoder.chunk]], is_scored=False)

    def score(self, tokens: Sequence[Sequence[int]]) -> Array:
        """Adds equally many tokens to each sequence. Returns logits as [row, token, candidate]."""
        logits: Array = self._run(tokens, is_scored=True)[0].numpy()
        return logits

    def _run(self, tokens: Sequence[Sequence[int]], *, is_scored: bool) -> list[OrtValue]:
        lengths = [len(row) for row in self.rows]
        self._reserve(max(lengths) + len(tokens[0]))
        binding = self._scoring if is_scored else self._silent
        for name, array in self._decoder.feed(tokens, lengths).items():
            binding.bind_cpu_input(name, array)
        with self._all_or_nothing():
            self._decoder.session.run_with_iobinding(binding)
            outputs = list(binding.get_outputs())
            for slot, value in zip(self._replaced, outputs[int(is_scored) :], strict=False):
                self._hold(slot, value.numpy())
            for row, added in zip(self.rows, tokens, strict=True):
                row.extend(added)
        return outputs

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """After an error or Ctrl-C, some layers may have been updated, and others not."""
        try:
            yield
        except BaseException:
            self._clear()
            raise

    def _clear(self) -> None:
        self.rows = [[] for _ in self.rows]
        self._capacity = 0
        for slot in self._decoder.slots:
            self._hold(slot, np.zeros((len(self.rows), *slot.shape[1:]), slot.dtype))

    def _reserve(self, length: int) -> None:
        if length <= self._capacity:
            return
        # Room for a reply, so that a long prompt is not copied at once.
        capacity = length + max(CHUNK, length // 4)
        shared = [slot for slot in self._decoder.slots if slot.kind is Kind.SHARED]
        buffers = _side_by_side(shared, len(self.rows), capacity)
        with self._all_or_nothing():
            for slot, new in zip(shared, buffers, strict=True):
                old = self._arrays[slot.past]
                new[:, :, : old.shape[2]] = old
                self._hold(slot, new)
            self._capacity = capacity

    def _hold(self, slot: Slot, array: Array) -> None:
        array = self._arrays[slot.past] = np.ascontiguousarray(array)
        value = OrtValue.ortvalue_from_numpy(array)
        for binding in self._scoring, self._silent:
            binding.bind_ortvalue_input(slot.past, value)
            if slot.kind in (Kind.SHARED, Kind.WINDOW):
                binding.bind_ortvalue_output(slot.present, value)
