"""The memory that a session takes to load, and what it keeps between runs."""

import gc
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import model_of
from onnx import helper, parser

import samebit

MEGABYTE = 2**20

# The tensor between the two nodes takes as many bytes as `size` says, all in the arena.
SPREAD_AND_SUM = model_of(
    """g (float[1] x, int64[1] size) => (a, b, c, d) {
        count = Div(size, four)
        spread = Expand(x, count)
        large = Exp(spread)
        a = ReduceSum(large)
        b = ReduceMax(large)
        c = ReduceMin(large)
        d = ReduceMean(large)
    }""",
    four=np.array([4]),
).SerializeToString()


def feed_for(megabytes):
    return {"x": np.zeros(1, np.float32), "size": [megabytes * MEGABYTE]}


def resident_megabytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def test_all_lists_of_outputs_share_one_arena():
    session = samebit.InferenceSession(SPREAD_AND_SUM)
    before = resident_megabytes()
    for name in "abcd":
        session.run([name], feed_for(100))
    assert 90 < resident_megabytes() - before < 130


@pytest.fixture
def limit_of_300_megabytes(set_limit):
    gc.collect()
    set_limit("memory", 300 * MEGABYTE)


@pytest.mark.usefixtures("limit_of_300_megabytes")
def test_an_idle_arena_gives_way_to_another_session():
    first, second = (samebit.InferenceSession(SPREAD_AND_SUM) for _ in range(2))
    for session in (first, second, first):
        assert session.run(["b"], feed_for(200)) == [1]


@pytest.mark.usefixtures("limit_of_300_megabytes")
def test_an_idle_arena_gives_way_to_the_output_of_its_own_session():
    session = samebit.InferenceSession(SPREAD_AND_SUM)
    session.run(["b"], feed_for(200))
    assert session.run(["large"], feed_for(200))[0].nbytes == 200 * MEGABYTE
    with pytest.raises(samebit.OutOfMemory, match="past the limit memory="):
        session.run(["b"], feed_for(400))


@pytest.mark.parametrize("way", ["option", "session entry", "run entry"])
def test_a_session_keeps_no_arena_when_told_so(way):
    options = samebit.SessionOptions(enable_cpu_mem_arena=way != "option")
    run_options = samebit.RunOptions()
    if way == "session entry":
        options.add_session_config_entry("session.enable_cpu_mem_arena", "0")
    if way == "run entry":
        run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session = samebit.InferenceSession(SPREAD_AND_SUM, options)
    before = resident_megabytes()
    session.run(["a"], feed_for(100))
    session.run(["b"], feed_for(100), run_options)
    assert resident_megabytes() - before < 30


def memory_to_load(model, tmp_path, copy_files=True):
    """The peak, in a process of its own."""
    script = f"""
import re, sys, samebit
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
samebit.InferenceSession(sys.argv[1], samebit.SessionOptions(copy_files={copy_files}), threads=2)
print(peak() - before)
"""
    onnx.save(model, tmp_path / "model.onnx")
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]
    return int(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout)


@pytest.mark.parametrize(
    "layer",
    [
        "x{1} = MatMul(x{0}, w{0})",
        "t{0} = Transpose<perm = [1, 0]>(w{0}) x{1} = MatMul(x{0}, t{0})",
    ],
)
def test_weights_are_never_in_memory_twice(tmp_path, layer):
    layers = "\n".join(layer.format(n, n + 1) for n in range(25))
    weights = {f"w{n}": np.full((1024, 1024), 0.1, np.float32) for n in range(25)}
    model = model_of(f"g (float[1, 1024] x0) => (float[1, 1024] x25) {{ {layers} }}", **weights)
    assert memory_to_load(model, tmp_path) < 130 * MEGABYTE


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


@pytest.mark.parametrize("copy_files", [True, False])
def test_weights_over_2_gib_load_and_take_no_memory_if_mapped(tmp_path, copy_files):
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
    onnx.save(model, tmp_path / "model.onnx")
    options = samebit.SessionOptions(copy_files=copy_files)
    session = samebit.InferenceSession(tmp_path / "model.onnx", options)
    assert session.run(None, {"row": [0, -1]})[0].tolist() == [[0, 0], [1.5, -2]]
    assert copy_files or memory_to_load(model, tmp_path, copy_files) < 50 * MEGABYTE


@pytest.mark.parametrize("holder", ["Constant nodes", "a branch"])
def test_weights_outside_the_main_initializers_are_not_kept_twice(tmp_path, holder):
    layers = "\n".join(f"x{n + 1} = MatMul(x{n}, w{n})" for n in range(25))
    weights = {f"w{n}": np.full((1024, 1024), 0.1, np.float32) for n in range(25)}
    model = model_of(f"g (float[1, 1024] x0) => (float[1, 1024] x25) {{ {layers} }}", **weights)
    graph = model.graph
    if holder == "Constant nodes":
        nodes = [helper.make_node("Constant", [], [w.name], value=w) for w in graph.initializer]
        nodes += graph.node
        inputs = graph.input
    else:
        branch = helper.make_graph(graph.node, "then", [], graph.output, graph.initializer)
        other = parser.parse_graph("other () => (float[1, 1024] z) { z = Neg(x0) }")
        nodes = [helper.make_node("If", ["flag"], ["x25"], then_branch=branch, else_branch=other)]
        inputs = [*graph.input, helper.make_tensor_value_info("flag", onnx.TensorProto.BOOL, [])]
    graph.CopyFrom(helper.make_graph(nodes, "g", inputs, graph.output))
    assert memory_to_load(model, tmp_path) < 130 * MEGABYTE
