"""The commands run, inspect, bench and info, and what all commands share."""

import contextlib
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from command_line import value
from onnx import TensorProto, helper, numpy_helper

INPUTS = ["--input", "a=[5, 1]", "--input", "b=[2, 4]"]


@pytest.mark.parametrize("command", ["run", "test", "inspect", "bench", "info"])
def test_help_has_an_example(cli, command):
    assert command in cli.run("--help").stdout
    assert f"Example:\nsamebit {command} " in cli.run(command, "--help").stdout


def test_run_prints_small_outputs_in_full_then_the_fingerprint(cli):
    model = cli.subtraction()
    report = cli.json("run", model, *INPUTS)
    assert re.fullmatch("[0-9a-f]{32}", report["fingerprint"])
    assert report["outputs"][0]["values"] == [3, 0]
    text = cli.run("run", model, *INPUTS).stdout
    assert text == f"y: float32[2]\n  [3, 0]\nfingerprint: {report['fingerprint']}\n"


def test_run_summarises_large_outputs(cli):
    np.save(cli.folder / "x.npy", np.float32([np.nan, *range(1, 200)]).reshape(2, 100))
    text = cli.run("run", cli.identity(), "--input", "x=x.npy").stdout
    assert "min 1 at [0, 1], max 199 at [1, 99], mean 100, 1 NaN" in text


def test_any_tensor_can_be_asked_for_and_saved(cli):
    options = ["--tensor", "difference", "--tensor", "y", "--output", "out.npz"]
    cli.run("run", *INPUTS, *options, cli.subtraction())
    with np.load(cli.folder / "out.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {
            "difference": [3, -3],
            "y": [3, 0],
        }
    assert sorted(os.listdir(cli.folder)) == ["model.onnx", "out.npz"]


def splitmix64(state):
    state = (state + 0x9E3779B97F4A7C15) % 2**64
    bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return state, bits ^ bits >> 31


def test_random_inputs_follow_the_documented_generator(cli):
    state = splitmix64(7)[1] ^ ord("x")
    draws = []
    for _ in range(5):
        state, bits = splitmix64(state)
        draws.append(bits)
    options = ["--random", "--seed", "7", "--dim", "n=5"]
    floats = np.float32(cli.values(cli.identity(shape=["n"]), *options))
    assert floats.tolist() == [(bits >> 40) / 2**23 - 1 for bits in draws]
    assert cli.values(cli.identity(TensorProto.INT64, ["n"]), *options) == [b >> 63 for b in draws]


def test_random_inputs_take_their_sizes_from_given_ones(cli):
    assert (
        len(cli.values(cli.subtraction(), "--input", "a=[1, 2, 3]", "--random", "--tensor", "b"))
        == 3
    )


def product(cli):
    weights = numpy_helper.from_array(np.ones((8, 4), np.float32), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"], name="product")
    return cli.save([node], [value("x", ["rows", 8])], [value("y", [None, 4])], [weights])


def test_inspect_describes_a_model(cli):
    report = cli.json("inspect", product(cli))
    assert report["inputs"] == [{"name": "x", "type": "float32", "shape": ["rows", 8]}]
    assert report["outputs"][0]["shape"] == [None, 4]
    assert (report["opsets"], report["operators"]) == ({"ai.onnx": 21}, {"MatMul": 1})
    assert (report["weights"], report["weight_bytes"], report["obstacle"]) == (32, 128, None)


def test_unknown_operators_are_listed_by_inspect_and_refused_by_run(cli):
    nodes = [
        helper.make_node("Frob", ["x"], ["t"]),
        helper.make_node("Twist", ["t"], ["y"], domain="org.a"),
    ]
    model = cli.save(nodes, [value("x", [1])], [value("y")])
    assert cli.json("inspect", model, status=1)["unsupported"] == ["Frob", "org.a.Twist"]
    assert "cannot run" in cli.run("inspect", model, status=1).stdout
    assert "unknown operators 'Frob', 'org.a.Twist'" in cli.error("run", model, "--random")


def test_bench_reports_latency_and_a_profile(cli):
    options = [product(cli), "--dim", "rows=3"]
    report = cli.json("bench", *options, "--runs", "4", "--profile", "--threads", "1")
    assert (report["runs"], report["threads"]) == (4, 1)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["fingerprint"] == cli.json("run", *options, "--random")["fingerprint"]
    assert [step["node"] for step in report["steps"]] == ["product"]
    assert sum(kernel["flops"] for kernel in report["kernels"]) == 2 * 3 * 8 * 4


def test_bench_does_not_count_the_memory_of_the_program_that_started_it(cli):
    ballast = np.ones(200 << 20, np.uint8)
    assert 0 < cli.json("bench", product(cli), "--runs", "1")["peak_memory_bytes"] < ballast.nbytes


def test_progress_shows_on_a_terminal_and_is_erased(cli):
    controller, terminal = pty.openpty()
    arguments = [cli.executable, "bench", product(cli), "--dim", "rows=200000", "--threads", "1"]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(
        arguments,
        cwd=cli.folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(controller, "rb", buffering=0) as screen:
        while part := screen.read(4096):
            shown += part
    assert b" s)" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_info_names_the_build(cli):
    report = cli.json("info")
    assert report["target"] in report["targets"]
    assert {"cpu", "reference"} <= set(report["backends"])
    assert report["numerics"] >= 1
    assert report["ort_library"].endswith("/lib/samebit/libonnxruntime.so.1")
    assert cli.run("--version").stdout == f"samebit {report['version']}\n"


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        (["--input", "c=[1]"], ["no input 'c'", "'a' (float32[n])"]),
        (["--input", "a=doubles.npy", "--random"], ["'a'", "float32", "float64"]),
        (["--input", "a=[[1]]", "--random"], ["'a'", "float32[n]", "float32[1, 1]"]),
        (["--input", "a=[1]"], ["'b'", "missing"]),
        (["--input", "a=[1]", "--input", "a=[2]"], ["twice"]),
        (["--input", "a=absent.npy"], ["'absent.npy' does not exist"]),
        (["--input", "a=1,2"], ["no JSON such as"]),
        (["--input", "doubles.npy"], ["NAME=FILE"]),
        (["--random", "--dim", "m=2"], ["'m'", "'n'"]),
        (["--random", "--tensor", "z"], ["'z'"]),
        (["--random", "--threads", "-1"], ["--threads", "'-1'"]),
        (["--random", "--backend", "tpu"], ["'tpu'", "cpu"]),
        (["--random", "--output", "absent/y.npz"], ["cannot write 'absent/y.npz'"]),
        (["--frob"], ["--frob", "samebit run --help"]),
    ],
)
def test_a_wrong_option_gives_one_message_also_as_json(cli, options, parts):
    np.save(cli.folder / "doubles.npy", np.zeros(2))
    message = cli.error("run", cli.subtraction(), *options)
    assert all(part in message for part in parts), message
    error = cli.json("run", "model.onnx", *options, status=2)["error"]
    assert f"error: {error['message']}" == message


def test_a_wrong_command_is_named(cli):
    assert "'runn' is not a command" in cli.error("runn")
    assert "no command" in cli.error()


def test_control_characters_in_names_stay_text(cli):
    name = "a\x1b[2J\n\u009b"
    node = helper.make_node("Relu", [name], [name + "y"], name=name)
    model = cli.save([node], [value(name, [name])], [value(name + "y", [name])])
    texts = [
        cli.run("run", model, "--random").stdout,
        cli.run("inspect", model).stdout,
        cli.run("bench", model, "--runs", "1", "--profile").stdout,
        cli.error("run", model),
    ]
    for text in texts:
        assert r"a\x1b[2J\x0a" in text
        assert text.replace("\n", "").isprintable()
    assert cli.json("run", model, "--random")["outputs"][0]["name"] == name + "y"
