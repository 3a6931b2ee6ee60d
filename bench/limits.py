"""Times how long each limit takes to refuse, under a cap of 2 GB, and each operator to stop."""

import resource
import signal
import statistics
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
from long_cases import CASES
from long_runs import LongRun

EXECUTABLE = Path(sys.executable).with_name("samebit")
CAP = 2 * 10**9
ROUNDS = 5
DELAY = 0.3
WHOLE_RUN_SECONDS = 0.25
DEADLINES = (0.15, 0.4, 0.65)
"""As shares of the whole run."""
SUSPECT_SECONDS = 0.025
SLOWEST_SHOWN = 10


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


def overrun_seconds(run: LongRun, session: samebit.InferenceSession, timeout: float) -> float:
    """A long one is taken three times, since the machine itself sometimes stalls."""

    def measure() -> float:
        start = time.perf_counter()
        run.is_cancelled(session, timeout)
        return time.perf_counter() - start - timeout

    first = measure()
    return first if first < SUSPECT_SECONDS else statistics.median([first, measure(), measure()])


def slowest_overrun(run: LongRun, threads: int) -> float:
    session = run.session(threads)
    timeouts = [share * run.seconds / threads for share in DEADLINES]
    return max(overrun_seconds(run, session, timeout) for timeout in timeouts)


def print_operator_stops(names: list[str], thread_counts: list[int]) -> None:
    rows = {
        f"{name}, {run.backend}": [1000 * slowest_overrun(run, count) for count in thread_counts]
        for name in names
        for run in LongRun.on_each_back_end(CASES[name], WHOLE_RUN_SECONDS)
    }
    slowest = sorted(rows, key=lambda name: -max(rows[name]))[:SLOWEST_SHOWN]
    headings = ["", *(f"{console.threads_text(count)}, ms" for count in thread_counts)]
    table = console.Table(f"The slowest stops of {len(rows)} long nodes", headings, slowest)
    for name in slowest:
        table.row(name, *rows[name])
    table.row("Median", *map(statistics.median, zip(*rows.values(), strict=True)))


def main() -> None:
    options = console.parser(__doc__, CASES).parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    console.print_machine([])
    headings = ["", f"Slowest of {ROUNDS}, s"]
    cases = {f"{limit}, by the {kind}": (limit, kind) for limit, kind in excesses.CASES}
    table = console.Table("Refusals", headings, cases)
    for name, (limit, kind) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            arguments = excesses.write(limit, kind, Path(folder))
            table.row(name, max(refusal_seconds(limit, arguments, folder) for _ in range(ROUNDS)))
    table = console.Table("Stops of an endless Loop", headings, STOPS)
    for name, arrange in STOPS.items():
        table.row(name, max(stop_seconds(arrange) for _ in range(ROUNDS)))
    print_operator_stops(console.chosen(CASES, options.only), options.threads)


if __name__ == "__main__":
    main()
