"""Compresses a text file with a language model, and restores it on any machine."""

import argparse
import hashlib
import itertools
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import constriction
import numpy as np
from numpy.typing import NDArray

import samebit

MAGIC = b"SBZ1"
# The magic, the numerics version, the model's digest, the number of symbols and the file's CRC-32.
HEADER = struct.Struct("<4sH8sII")
CHECKSUM = struct.Struct("<I")
# The model starts afresh after this many tokens, which bounds its time and its memory.
WINDOW = 1024
# A symbol below this is a byte that the tokenizer cannot give back. Tokens follow.
BYTES = 256

Weights = NDArray[np.int32]


class ArchiveError(Exception):
    pass


class Model:
    def __init__(self, folder: Path, file: str | None = None) -> None:
        self.generator = samebit.TextGenerator(folder, file=file)
        self.tokenizer = self.generator.tokenizer
        self.start = min(self.generator.end_tokens, default=0)
        self.window = min(WINDOW, self.generator.context_length or WINDOW)
        digest = hashlib.sha256((folder / "tokenizer.json").read_bytes())
        digest.update(f"{self.generator.model_digest()} {self.start} {self.window}".encode())
        self.digest = digest.digest()[:8]

    def predict(self, tokens: list[int], first: int) -> Iterator[Weights]:
        """The weights of what follows each token from `first` on: the same integers everywhere."""
        return map(samebit.Sampler().weights, self.generator.logits(tokens, first))

    def to_bytes(self, symbols: Iterable[int]) -> bytes:
        pieces = []
        for are_bytes, run in itertools.groupby(symbols, lambda symbol: symbol < BYTES):
            if are_bytes:
                pieces.append(bytes(run))
            else:
                tokens = [symbol - BYTES for symbol in run]
                pieces.append(self.tokenizer.decode(tokens, skip_special_tokens=False).encode())
        return b"".join(pieces)

    def to_symbols(self, data: bytes) -> list[int]:
        """Tokens for all the data, or else for each line that they give back exactly."""

        def exact_tokens(piece: bytes) -> list[int] | None:
            tokens = self.tokenizer.encode(piece.decode(errors="replace"), add_special_tokens=False)
            symbols = [token + BYTES for token in tokens]
            return symbols if self.to_bytes(symbols) == piece else None

        symbols = exact_tokens(data) or [
            symbol for line in data.splitlines(True) for symbol in exact_tokens(line) or line
        ]
        return symbols if self.to_bytes(symbols) == data else list(data)


def distribution(weights: Weights, previous: int) -> object:
    """Whole numbers this small have exact sums, so the coder rounds them alike on every machine."""
    byte_weight = weights.sum(dtype=np.int64) // 32 if previous < BYTES else 0
    table = np.concatenate([np.full(BYTES, byte_weight), weights], dtype=np.float64)
    # The coder gives every symbol some chance, even one whose weight is 0.
    return constriction.stream.model.Categorical(table, lazy=True, perfect=False)


def compress(model: Model, data: bytes) -> bytes:
    symbols = model.to_symbols(data)
    tokens = [symbol - BYTES for symbol in symbols if symbol >= BYTES]
    # All tokens are known, so the model takes many in each run.
    predictions = itertools.chain.from_iterable(
        model.predict([model.start, *tokens[first : first + model.window - 1]], 0)
        for first in range(0, len(tokens) + 1, model.window)
    )
    encoder = constriction.stream.queue.RangeEncoder()
    for previous, symbol in itertools.pairwise([BYTES, *symbols]):
        if previous >= BYTES:
            weights = next(predictions)
        encoder.encode(symbol, distribution(weights, previous))
    header = MAGIC, samebit.numerics_version, model.digest, len(symbols), zlib.crc32(data)
    archive = HEADER.pack(*header) + bytes(encoder.get_compressed().astype("<u4"))
    return archive + CHECKSUM.pack(zlib.crc32(archive))


def restore(model: Model, archive: bytes) -> bytes:
    if not archive.startswith(MAGIC):
        raise ArchiveError("this is not an archive of this program")
    body, checksum = archive[: -CHECKSUM.size], archive[-CHECKSUM.size :]
    if len(body) < HEADER.size or checksum != CHECKSUM.pack(zlib.crc32(body)):
        raise ArchiveError("the archive is damaged or cut short")
    _, numerics, digest, count, crc = HEADER.unpack_from(body)
    if numerics != samebit.numerics_version:
        raise ArchiveError(
            f"the archive needs numerics version {numerics}, "
            f"but this samebit has {samebit.numerics_version}"
        )
    if digest != model.digest:
        raise ArchiveError(
            f"the archive was made with the model {digest.hex()}, and not {model.digest.hex()}"
        )
    words = np.frombuffer(body, "<u4", offset=HEADER.size).astype(np.uint32)
    decoder = constriction.stream.queue.RangeDecoder(words)
    symbols, context, previous = [], [model.start], BYTES
    for _ in range(count):
        if previous >= BYTES:
            (weights,) = model.predict(context, len(context) - 1)
        previous = int(decoder.decode(distribution(weights, previous)))
        symbols.append(previous)
        if previous >= BYTES:
            context = [*context, previous - BYTES] if len(context) < model.window else [model.start]
    data = model.to_bytes(symbols)
    if zlib.crc32(data) != crc:
        raise ArchiveError("the restored file does not have the checksum of the original")
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["compress", "restore"])
    parser.add_argument("model", type=Path, help="the folder of an exported language model")
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path, help="a file that does not exist yet")
    parser.add_argument("--file", help="which model in the folder, if it has several")
    arguments = parser.parse_args()
    if arguments.output.exists():
        sys.exit(f"error: {arguments.output} already exists")
    try:
        data = arguments.input.read_bytes()
        action = compress if arguments.action == "compress" else restore
        result = action(Model(arguments.model, arguments.file), data)
        arguments.output.write_bytes(result)
    except (ArchiveError, samebit.Error, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"{len(data)} bytes became {len(result)}")


if __name__ == "__main__":
    main()
