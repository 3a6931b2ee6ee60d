"""Times how long each limit takes to refuse, under a cap of 2 GB, and an endless Loop to stop."""

import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import console
import samebit

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import excesses
from graphs import model_of

EXECUTABLE = Path(sys.executable).with_name("samebit")
CAP = 2 * 10**9
ROUNDS = 5
DELAY = 0.3


def refusal_seconds(limit: str, arguments: list[str], folder: str) -> float:
    """Of the whole process."""
    start = time.perf_counter()
    result = subprocess.run(
        [EXECUTABLE, "run", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_AS, (CAP, CAP)),
    )
    if f"past the limit {limit}=" not in result.stderr:
        sys.exit(f"{limit} did not refuse: {result.stderr}")
    return time.perf_counter() - start


def after_delay(action: Callable[[], object]) -> None:
    threading.Timer(DELAY, action).start()


STOPS: dict[str, Callable[[samebit.RunOptions], None]] = {
    "deadline": lambda options: setattr(options, "timeout", DELAY),
    "terminate": lambda options: after_delay(lambda: setattr(options, "terminate", True)),
    "Ctrl-C": lambda options: after_delay(lambda: signal.raise_signal(signal.SIGINT)),
}


def stop_seconds(arrange: Callable[[samebit.RunOptions], None]) -> float:
    """From the moment at which the stop was asked for."""
    session = samebit.InferenceSession(model_of(excesses.ENDLESS_LOOP).SerializeToString())
    options = samebit.RunOptions()
    start = time.perf_counter()
    arrange(options)
    try:
        session.run(None, {"x": np.ones(1, np.float32)}, options)
    except (samebit.Cancelled, KeyboardInterrupt):
        return time.perf_counter() - start - DELAY
    sys.exit("the loop ended by itself")


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    console.print_machine([])
    headings = ["", f"Slowest of {ROUNDS}, s"]
    cases = {f"{limit}, by the {kind}": (limit, kind) for limit, kind in excesses.CASES}
    table = console.Table("Refusals", headings, cases)
    for name, (limit, kind) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            arguments = excesses.write(limit, kind, Path(folder))
            table.row(name, max(refusal_seconds(limit, arguments, folder) for _ in range(ROUNDS)))
    table = console.Table("Stops", headings, STOPS)
    for name, arrange in STOPS.items():
        table.row(name, max(stop_seconds(arrange) for _ in range(ROUNDS)))


if __name__ == "__main__":
    main()
