"""What a session does to the process around it. Each check runs in a process of its own."""

import subprocess
import sys

import numpy as np
import onnx
from graphs import model_of, small_network

MEGABYTE = 2**20


def output_of(script, model, tmp_path):
    onnx.save(model, tmp_path / "model.onnx")
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def memory_to_load(model, tmp_path):
    script = """
import re, sys, samebit
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
samebit.InferenceSession(sys.argv[1])
print(peak() - before)
"""
    return int(output_of(script, model, tmp_path))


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


def test_a_weight_that_many_nodes_share_is_packed_once(tmp_path):
    layers = "\n".join(f"x{n + 1} = MatMul(x{n}, w)" for n in range(50))
    graph = f"g (float[1, 1024] x0) => (float[1, 1024] x50) {{ {layers} }}"
    model = model_of(graph, w=np.ones((1024, 1024), np.float32))
    assert memory_to_load(model, tmp_path) < 50 * MEGABYTE


def test_folding_a_chain_keeps_only_its_end(tmp_path):
    layers = "\n".join(f"x{n + 1} = Neg(x{n})" for n in range(50))
    model = model_of(f"g () => (float[n] x50) {{ {layers} }}", x0=np.ones(MEGABYTE, np.float32))
    assert memory_to_load(model, tmp_path) < 50 * MEGABYTE


def test_a_huge_constant_in_a_branch_is_not_made_at_load(tmp_path):
    graph = """g (bool c) => (float[n] y) {
        y = If(c) <
            then_branch = huge () => (float[n] a) { a = ConstantOfShape(size) },
            else_branch = small () => (float[n] b) { b = Constant<value = float[1] {1}>() }>
    }"""
    assert memory_to_load(model_of(graph, size=np.array([10**8])), tmp_path) < 50 * MEGABYTE


def test_weights_over_2_gib_are_read_in_place(tmp_path):
    rows = 3 * 2**27
    with open(tmp_path / "table.bin", "wb") as file:
        file.seek((rows - 1) * 8)  # What is skipped takes no room on the disk.
        file.write(np.float32([1.5, -2]).tobytes())
    model = model_of("g (int64[n] row) => (float[n, 2] y) { y = Gather(table, row) }")
    table = model.graph.initializer.add(
        name="table", dims=[rows, 2], data_type=onnx.TensorProto.FLOAT
    )
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    script = """
import sys, samebit
print(samebit.InferenceSession(sys.argv[1]).run(None, {"row": [0, -1]})[0].tolist())
"""
    assert output_of(script, model, tmp_path) == "[[0.0, 0.0], [1.5, -2.0]]\n"
    assert memory_to_load(model, tmp_path) < 50 * MEGABYTE
