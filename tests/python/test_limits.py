"""Limits refuse before they allocate, runs can be stopped, and outputs are whole or absent."""

import os
import re
import resource
import signal
import subprocess
import sys
import threading

import demo
import excesses
import numpy as np
import onnx
import pytest
from graphs import model_of

import samebit

SPREAD = model_of("g (int64[1] n) => (y) { y = ConstantOfShape(n) }")
ONE = {"x": np.ones(1, np.float32)}


def run_capped(command, folder, cap=resource.RLIMIT_AS, size=2 * 10**9):
    def limit():
        resource.setrlimit(cap, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    options = {"capture_output": True, "text": True, "timeout": 60}
    return subprocess.run(command, cwd=folder, preexec_fn=limit, **options)


@pytest.mark.parametrize(("limit", "kind"), excesses.CASES)
def test_each_limit_refuses_within_2_gb(cli, limit, kind):
    arguments = excesses.write(limit, kind, cli.folder)
    result = run_capped([cli.executable, "run", "--threads", "2", *arguments], cli.folder)
    assert result.returncode == 2
    assert f"past the limit {limit}=" in result.stderr


def test_the_docs_list_every_limit_with_its_default():
    text = (demo.ROOT / "docs" / "limits.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", text, re.MULTILINE))
    assert rows.keys() == samebit.limits().keys()
    for name in rows.keys() - {"memory"}:
        digits = rows[name].replace(",", "")
        scale = {"M": 2**20, "G": 2**30, "T": 2**40}.get(digits[-1], 1)
        assert int(digits.rstrip("MGT")) * scale == samebit.limits()[name]


def test_limits_are_adjustable_from_the_environment_and_the_command_line(cli, monkeypatch):
    onnx.save(excesses.expanded(ONE["x"], [1] * 70), cli.folder / "model.onnx")
    assert cli.json("run", "model.onnx", status=2)["error"]["code"] == "limit_exceeded"
    cli.run("run", "model.onnx", "--limit", "rank=70")
    monkeypatch.setenv("SAMEBIT_LIMITS", "memory=2G,rank=1K")
    cli.run("run", "model.onnx")
    assert cli.json("info")["limits"]["memory"] == 2**31
    assert "no limit 'ranks'" in cli.error("info", "--limit", "ranks=1")
    assert "at most 1024" in cli.error("info", "--limit", "rank=1M")
    monkeypatch.setenv("SAMEBIT_LIMITS", "memory=2 GB")
    assert "SAMEBIT_LIMITS: '2 GB' is not an amount" in cli.error("info")


@pytest.mark.parametrize("backend", samebit.backends())
def test_memory_counts_what_is_held_and_comes_back(set_limit, backend):
    session = samebit.InferenceSession(SPREAD.SerializeToString(), backend=backend)
    set_limit("memory", 250 * 2**20)
    feed = {"n": [40 * 2**20]}
    held = session.run(None, feed)
    with pytest.raises(samebit.OutOfMemory, match="past the limit memory="):
        session.run(None, feed)
    del held
    assert session.run(None, feed)[0].shape == (40 * 2**20,)


def test_a_session_works_after_the_system_has_refused_memory(tmp_path):
    onnx.save(SPREAD, tmp_path / "model.onnx")
    script = """
import samebit
samebit.set_limit("memory", 2**50)
session = samebit.InferenceSession("model.onnx", threads=2)
try:
    session.run(None, {"n": [2**30]})
except samebit.OutOfMemory:
    print(session.run(None, {"n": [2]})[0])
"""
    assert run_capped([sys.executable, "-c", script], tmp_path).stdout == "[0. 0.]\n"


@pytest.mark.parametrize("backend", samebit.backends())
def test_an_endless_loop_ends_by_deadline_flag_or_limit(set_limit, backend):
    model = model_of(excesses.ENDLESS_LOOP).SerializeToString()
    session = samebit.InferenceSession(model, backend=backend)
    options = samebit.RunOptions()
    options.timeout = 0.02
    with pytest.raises(samebit.Cancelled, match="deadline"):
        session.run(None, ONE, options)
    options.timeout = None
    threading.Timer(0.02, setattr, (options, "terminate", True)).start()
    with pytest.raises(samebit.Cancelled, match="cancelled"):
        session.run(None, ONE, options)
    set_limit("run_ms", 20)
    with pytest.raises(samebit.Cancelled, match="run_ms=20"):
        session.run(None, ONE)


def test_folding_that_would_take_hours_ends_by_the_limit(set_limit):
    graph = """g () => (y) {
        x = ConstantOfShape(shape)
        y = MaxPool<kernel_shape = [2047, 2047], pads = [1023, 1023, 1023, 1023]>(x)
    }"""
    set_limit("load_ms", 50)
    with pytest.raises(samebit.Cancelled, match="load_ms=50"):
        samebit.InferenceSession(
            model_of(graph, shape=np.array([1, 1, 2048, 2048])).SerializeToString()
        )


@pytest.mark.parametrize("call", ["session.run(None, feed)", "samebit.check(path, feed)"])
def test_ctrl_c_raises_keyboard_interrupt(tmp_path, call):
    onnx.save(model_of(excesses.ENDLESS_LOOP), tmp_path / "model.onnx")
    script = f"""
import signal, threading, numpy as np, samebit
signal.signal(signal.SIGINT, signal.default_int_handler)
path, feed = "model.onnx", dict(x=np.ones(1, np.float32))
session = samebit.InferenceSession(path)
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_capped([sys.executable, "-c", script], tmp_path).stdout == "interrupted\n"


def test_ctrl_c_ends_the_command_line(cli):
    onnx.save(model_of(excesses.ENDLESS_LOOP), cli.folder / "model.onnx")
    interrupt = ["timeout", "--preserve-status", "--signal=INT", "0.2"]
    result = run_capped([*interrupt, cli.executable, "run", "model.onnx", "--random"], cli.folder)
    assert result.returncode == 128 + signal.SIGINT


@pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "kill"])
def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(cli, is_killed):
    """Past a limit on file size, a write fails, or else a signal ends the process."""
    onnx.save(SPREAD, cli.folder / "model.onnx")
    (cli.folder / "out.npz").write_text("old")
    shell = ["sh", "-c", ("" if is_killed else "trap '' XFSZ; ") + 'exec "$@"', "sh"]
    arguments = ["run", "model.onnx", "--input", "n=[100000]", "--output", "out.npz"]
    result = run_capped(
        [*shell, cli.executable, *arguments], cli.folder, resource.RLIMIT_FSIZE, 4096
    )
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 2)
    assert is_killed or "cannot write 'out.npz'" in result.stderr
    assert (cli.folder / "out.npz").read_text() == "old"
    assert sorted(x.name for x in cli.folder.iterdir()) == ["model.onnx", "out.npz"]


def test_a_draft_of_another_process_with_the_same_number_is_left_alone(cli):
    shell = ["sh", "-c", 'echo theirs >.samebit-$$-0.part; exec "$@"', "sh"]
    arguments = ["run", cli.identity(), "--input", "x=[1]", "--output", "out.npz"]
    assert run_capped([*shell, cli.executable, *arguments], cli.folder).returncode == 0
    assert [x.read_text() for x in cli.folder.glob(".*.part")] == ["theirs\n"]
    assert np.load(cli.folder / "out.npz")["y"] == [1]


def test_a_pipe_in_a_test_case_is_not_waited_for(cli):
    cli.identity()
    (cli.folder / "test_data_set_0").mkdir()
    os.mkfifo(cli.folder / "test_data_set_0" / "input_0.pb")
    assert run_capped([cli.executable, "test", "."], cli.folder).returncode in (1, 2)


def test_an_output_replaces_an_input_only_when_asked(cli):
    onnx.save(SPREAD, cli.folder / "model.onnx")
    np.savez(cli.folder / "data.npz", n=[2])
    (cli.folder / "data.npz").chmod(0o600)
    (cli.folder / "link.npz").symlink_to("data.npz")
    data = ["model.onnx", "--data", "data.npz"]
    for command in (
        ["run", *data, "--output", "link.npz"],
        ["trace", *data, "--output", "./model.onnx"],
        ["diff", *data, "--against", "reference", "--html", "data.npz"],
    ):
        assert "would replace an input" in cli.error(*command)
    with pytest.raises(samebit.InvalidArgument, match="would replace an input"):
        samebit.trace(cli.folder / "model.onnx", {"n": [2]}, cli.folder / "model.onnx")
    cli.run("run", *data, "--output", "data.npz", "--overwrite")
    assert list(np.load(cli.folder / "data.npz")) == ["y"]
    assert (cli.folder / "data.npz").stat().st_mode & 0o777 == 0o600
