"""One measurement of optimum's generate() for generate.py. A request and its result are JSON."""

import json
import sys
import time

import torch
from optimum.onnxruntime import ORTModelForCausalLM


class Clock:
    """A streamer for generate(), which gives it the prompt and then each step's tokens."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, tokens: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def main() -> None:
    # It must come after PyTorch, which may need a newer C++ library than it would load.
    import onnxruntime

    request = json.load(sys.stdin)
    torch.set_num_threads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = request["threads"]
    model = ORTModelForCausalLM.from_pretrained(request["folder"], session_options=options)
    count, rates = request["count"], []
    for batch, length in [(1, 8), *request["shapes"]]:
        prompt = (100 + 37 * torch.arange(batch * length) % 900).reshape(batch, length)
        clock = Clock()
        model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            min_new_tokens=count + 1,
            max_new_tokens=count + 1,
            do_sample=False,
            streamer=clock,
        )
        start, first, *_, last = clock.times
        rates.append([batch * length / (first - start), batch * count / (last - first)])
    print(json.dumps(rates[1:]))


if __name__ == "__main__":
    main()
