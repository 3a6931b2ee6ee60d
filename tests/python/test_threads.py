"""One session, many Python threads."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from graphs import model_of, small_network

import samebit


@pytest.mark.parametrize("threads", [1, 3])
def test_eight_threads_of_ten_thousand_runs_all_get_the_single_threaded_bits(threads):
    model = small_network().SerializeToString()
    random = np.random.default_rng(3)
    feeds = [{"x": random.standard_normal((rows, 4), np.float32)} for rows in range(1, 14)]
    alone = samebit.InferenceSession(model, threads=1)
    expected = [alone.run(None, feed)[0].tobytes() for feed in feeds]
    shared = samebit.InferenceSession(model, threads=threads)

    def count_agreements(start):
        cases = (index % len(feeds) for index in range(start, start + 10_000))
        return sum(shared.run(None, feeds[case])[0].tobytes() == expected[case] for case in cases)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(count_agreements, range(8))) == [10_000] * 8


@pytest.fixture
def no_forced_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("no_forced_thread_switches")
def test_another_thread_gets_the_gil_during_a_run_and_can_terminate_it():
    session = samebit.InferenceSession(small_network(width=200).SerializeToString(), threads=1)
    feed = {"x": np.ones((100, 4), np.float32)}
    options = samebit.RunOptions()
    running = threading.Event()
    other = threading.Thread(target=lambda: running.wait() and setattr(options, "terminate", True))
    other.start()
    running.set()
    with pytest.raises(samebit.Cancelled):
        for _ in range(10_000):
            session.run(None, feed, options)
    other.join()


COUNT_THREADS = """
import os, sys, numpy as np, samebit
count = lambda: len(os.listdir("/proc/self/task"))
def start():
    session = samebit.InferenceSession(sys.argv[1], threads=int(sys.argv[2]) or None)
    session.run(None, {"x": np.ones((256, 256), np.float32)})
    return session
before = count()
sessions = [start()]
with_one = count()
sessions += [start() for _ in range(19)]
print(with_one - before, count() - before)
"""


@pytest.mark.parametrize("threads", [0, 3], ids=["default", "three"])
def test_twenty_sessions_start_no_more_threads_than_one(tmp_path, threads):
    path = tmp_path / "model.onnx"
    onnx.save(model_of("g (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }"), path)
    command = [sys.executable, "-c", COUNT_THREADS, path, str(threads)]
    with_one, with_twenty = map(int, subprocess.check_output(command).split())
    assert with_twenty == with_one
    assert threads == 0 or with_one == threads - 1
