"""Times several engines in turn, so that whatever disturbs the machine disturbs them alike."""

import math
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from workload import Run, Workload

# Shorter passes are timed several at once, so that the clock's own cost does not count.
SHORTEST_SAMPLE_SECONDS = 2e-4
WARM_UP_SHARE = 0.15
IDLE_WINDOW_SECONDS = 0.02
LONGEST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Schedule:
    rounds: int
    seconds: float
    """For each engine, over all rounds. A turn is at least one pass through the workload."""
    clock: Callable[[], float] = time.perf_counter


@dataclass(frozen=True)
class Timing:
    """Median milliseconds for one call: over all rounds, and within each."""

    median: float
    rounds: list[float]


def wait_until_idle() -> None:
    """Idle workers spin for a while, and would take cores from the engine whose turn is next."""
    for _ in range(round(LONGEST_WAIT_SECONDS / IDLE_WINDOW_SECONDS)):
        start = time.process_time()
        time.sleep(IDLE_WINDOW_SECONDS)
        if time.process_time() - start < 0.1 * IDLE_WINDOW_SECONDS:
            return


def _take_turn(play: Callable[[], object], schedule: Schedule) -> list[float]:
    """Returns the seconds that passes took."""
    clock, seconds = schedule.clock, schedule.seconds / schedule.rounds

    def sample(passes: int, seconds: float) -> list[float]:
        samples: list[float] = []
        deadline = clock() + seconds
        while not samples or clock() < deadline:
            start = clock()
            for _ in range(passes):
                play()
            samples.append((clock() - start) / passes)
        return samples

    warm_up = sample(1, seconds * WARM_UP_SHARE)
    if warm_up[0] > seconds:
        # Cold caches and sleeping threads are no measurable part of so long a pass.
        return warm_up
    return sample(math.ceil(SHORTEST_SAMPLE_SECONDS / max(min(warm_up), 1e-6)), seconds)


def time_in_turn(
    runs: Mapping[str, Run], workload: Workload, threads: int, schedule: Schedule
) -> dict[str, Timing]:
    """Each of `runs` must have been through the workload once."""
    calls = workload.calls
    turns: dict[str, list[list[float]]] = {engine: [] for engine in runs}
    for _ in range(schedule.rounds):
        for engine, run in runs.items():
            if threads > 1:
                wait_until_idle()
            play = partial(run, calls[0]) if len(calls) == 1 else partial(workload.play, run)
            turns[engine].append([1e3 * s / len(calls) for s in _take_turn(play, schedule)])
    return {
        engine: Timing(
            statistics.median(sample for turn in rounds for sample in turn),
            [statistics.median(turn) for turn in rounds],
        )
        for engine, rounds in turns.items()
    }
