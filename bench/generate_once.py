"""One measurement for generate.py, in a process of its own. A request and its result are JSON."""

import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Generate = Callable[[list[int], int], Iterator[int]]


def load_genai(request: dict[str, Any]) -> Generate:
    import onnxruntime_genai as genai

    config = genai.Config(request["folder"])
    threads = {"intra_op_num_threads": request["threads"]}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": threads}}}))
    model = genai.Model(config)

    def generate(prompt: list[int], count: int) -> Iterator[int]:
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(do_sample=False, min_length=len(prompt) + count)
        generator = genai.Generator(model, parameters)
        generator.append_tokens(np.array(prompt, np.int32))
        for _ in range(count):
            generator.generate_next_token()
            yield int(generator.get_next_tokens()[0])

    return generate


def load_samebit(request: dict[str, Any]) -> Generate:
    import samebit

    generator = samebit.TextGenerator(
        request["folder"], threads=request["threads"], speculate=request["speculate"]
    )
    generator.end_tokens.clear()
    sampler = samebit.Sampler(temperature=request["temperature"])

    def generate(prompt: list[int], count: int) -> Iterator[int]:
        generator.forget()
        return generator.stream_tokens(prompt, sampler, max_tokens=count)

    return generate


def measure(generate: Generate, prompt: list[int], count: int) -> tuple[float, float]:
    """Tokens a second for the prompt, up to the first new token, and for `count` more."""
    start = time.perf_counter()
    tokens = generate(prompt, count + 1)
    next(tokens)
    first = time.perf_counter()
    drawn = len(list(itertools.islice(tokens, count)))
    return len(prompt) / (first - start), drawn / (time.perf_counter() - first)


def main() -> None:
    request = json.load(sys.stdin)
    generate = {"genai": load_genai, "samebit": load_samebit}[request["library"]](request)
    prompt, count = request["prompt"], request["count"]
    measure(generate, prompt[:16], 2)
    rates = np.median([measure(generate, prompt, count) for _ in range(request["repeats"])], 0)
    # getrusage's peak would include that of the process which started this one.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([*rates.tolist(), int(peak) / 1024]))


if __name__ == "__main__":
    main()
