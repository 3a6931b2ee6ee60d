"""Runs a model on every row of an array with Ray Data, and prints the results' fingerprint.

That is the same for any number of workers, any batch size and any mix of machines, provided that
the model keeps its rows apart. It needs `pip install "ray[data]"`.
"""

import argparse
import os
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import samebit

Batch = dict[str, NDArray[Any]]


class Predictor:
    """Ray pickles the session, so a worker needs no access to the model's file."""

    def __init__(self, session: samebit.InferenceSession) -> None:
        self.session = session

    def __call__(self, batch: Batch) -> Batch:
        outputs = self.session.run(None, {self.session.get_inputs()[0].name: batch["input"]})
        return {"row": batch["row"]} | {f"output{place}": x for place, x in enumerate(outputs)}


def predict(
    session: samebit.InferenceSession, rows: NDArray[Any], workers: int, batch_size: int
) -> list[NDArray[Any]]:
    """Returns each of the model's outputs, for all rows in their order."""
    items = [{"row": number, "input": row} for number, row in enumerate(rows)]
    results = ray.data.from_items(items, override_num_blocks=4 * workers).map_batches(
        Predictor,
        fn_constructor_args=[session],
        batch_size=batch_size,
        compute=ray.data.ActorPoolStrategy(size=workers),
    )
    whole = results.take_batch(len(rows))
    order = np.argsort(whole["row"])
    return [whole[f"output{place}"][order] for place in range(len(session.get_outputs()))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an .onnx or .ort file with one input")
    parser.add_argument("rows", help="an .npy file, whose first axis is the batch")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--address", default="local", help="of a Ray cluster; by default, none")
    options = parser.parse_args()

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    local = {"num_cpus": options.workers + 1, "include_dashboard": False}
    ray.init(options.address, **(local if options.address == "local" else {}))
    session = samebit.InferenceSession(options.model, threads=1)
    outputs = predict(session, np.load(options.rows), options.workers, options.batch_size)
    print(f"fingerprint {samebit.fingerprint(outputs)}")


if __name__ == "__main__":
    main()
