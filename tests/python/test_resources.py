"""What a session does to the process around it. Each check runs in a process of its own."""

import subprocess
import sys

import onnx
import pytest
from excesses import ENDLESS_LOOP
from graphs import model_of, small_network

MEGABYTE = 2**20


def output_of(script, model, tmp_path):
    onnx.save(model, tmp_path / "model.onnx")
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def test_a_forked_child_runs_an_inherited_session_and_releases_it(tmp_path):
    script = """
import os, signal, sys, time, numpy as np, samebit
session = samebit.InferenceSession(sys.argv[1], threads=2)
feed = {"x": np.ones((5000, 4), np.float32)}
expected = session.run(None, feed)[0].tobytes()
time.sleep(0.05)
if os.fork() == 0:
    signal.alarm(30)
    same = session.run(None, feed)[0].tobytes() == expected
    del session
    sys.exit(0 if same else 1)
print(os.wait()[1])
"""
    assert output_of(script, small_network(), tmp_path) == "0\n"


def test_a_child_that_is_forked_while_other_threads_run_finds_no_lock_held(tmp_path):
    script = """
import itertools, os, signal, sys, threading, numpy as np, samebit
session = samebit.InferenceSession(sys.argv[1], threads=2)
def work(sizes):
    for size in sizes:
        session.run(["y"] * (1 + size % 40), {"x": np.ones((size, 4), np.float32)})
for _ in range(3):
    threading.Thread(target=work, args=[itertools.cycle(range(1, 50))], daemon=True).start()
statuses = set()
for _ in range(100):
    if os.fork() == 0:
        signal.alarm(10)
        work([1, 2, 3])
        os._exit(0)
    statuses.add(os.wait()[1])
print(statuses, flush=True)
os._exit(0)
"""
    assert output_of(script, small_network(), tmp_path) == "{0}\n"


def test_a_child_that_is_forked_during_the_first_load_can_load_too(tmp_path):
    script = """
import os, signal, sys, threading, samebit
loader = threading.Thread(target=samebit.InferenceSession, args=sys.argv[1:2])
loader.start()
children = []
while loader.is_alive() and len(children) < 50:
    children.append(os.fork())
    if children[-1] == 0:
        signal.alarm(20)
        samebit.InferenceSession(sys.argv[1])
        os._exit(0)
print(any([os.waitpid(child, 0)[1] for child in children]))
"""
    assert output_of(script, small_network(), tmp_path) == "False\n"


def test_a_million_runs_and_10_000_loads_leave_nothing_behind(tmp_path):
    script = """
import os, sys, numpy as np, samebit
feed = {"x": np.ones((1, 4), np.float32)}
def use(loads, runs):
    for _ in range(loads):
        session = samebit.InferenceSession(sys.argv[1], threads=2)
        session.run(None, feed)
    for _ in range(runs):
        session.run(None, feed)
    resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
    return np.array([resident, *(len(os.listdir(f"/proc/self/{x}")) for x in ("task", "fd"))])
before = use(100, 1000)
print(*use(10_000, 1_000_000) - before)
"""
    memory, threads, files = map(int, output_of(script, small_network(), tmp_path).split())
    assert (threads, files) == (0, 0)
    assert memory < MEGABYTE


@pytest.mark.parametrize(
    "work",
    [
        "session.run(None, feed)",
        "session.run(None, {'x': np.ones((4, 5000), np.float32).T})",
        "samebit.InferenceSession(sys.argv[1])",
        "samebit.diff(sys.argv[1], lambda x: time.sleep(0.001) or session.run(None, x), feed)",
    ],
    ids=["run", "copied input", "load", "function in diff"],
)
def test_python_ends_cleanly_while_daemon_threads_are_at_work(tmp_path, work):
    script = f"""
import sys, threading, time, numpy as np, samebit
session = samebit.InferenceSession(sys.argv[1], threads=2)
feed = dict(x=np.ones((5000, 4), np.float32))
def work():
    while True:
        {work}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
print("done")
"""
    for _ in range(3):
        assert output_of(script, small_network(), tmp_path) == "done\n"


def test_a_child_that_another_thread_forked_hears_ctrl_c(tmp_path):
    script = """
import os, signal, sys, threading, numpy as np, samebit
signal.signal(signal.SIGINT, signal.default_int_handler)
session = samebit.InferenceSession(sys.argv[1])
def fork():
    if os.fork() == 0:
        signal.alarm(20)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        try:
            session.run(None, dict(x=np.ones(1, np.float32)))
        except KeyboardInterrupt:
            os._exit(0)
        os._exit(1)
    print(os.wait()[1])
thread = threading.Thread(target=fork)
thread.start()
thread.join()
"""
    assert output_of(script, model_of(ENDLESS_LOOP), tmp_path) == "0\n"
