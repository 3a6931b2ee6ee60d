"""What is particular to Windows, under Wine: wide paths, and onnxruntime.dll."""

import json
import shutil

import demo
import numpy as np
import onnx
import pytest
from machines import MACHINES

import samebit

pytestmark = pytest.mark.skipif("windows" not in MACHINES, reason="Wine needs an x86-64 host")

NETWORK = demo.ROOT / "tests" / "exported" / "linear_relu" / "model.onnx"
FOLDER = "modèle 模型 🙂"
"""No code page has all of these, and the last takes two units of UTF-16."""
MODEL = f"{FOLDER}\\réseau.onnx"
INPUT = np.array([[0.75]], np.float32)


@pytest.fixture
def windows():
    return MACHINES["windows"]


@pytest.fixture
def expected(tmp_path):
    """Saves the network with external data, and returns the host's output."""
    (tmp_path / FOLDER).mkdir()
    options = {"save_as_external_data": True, "location": "веса.bin", "size_threshold": 0}
    onnx.save(onnx.load(NETWORK), tmp_path / FOLDER / "réseau.onnx", **options)
    return samebit.InferenceSession(NETWORK).run(None, {"x": INPUT})[0]


def test_files_with_wide_names_are_read_written_and_replaced(windows, expected, tmp_path):
    np.save(tmp_path / FOLDER / "入力.npy", INPUT)
    (tmp_path / FOLDER / "出力.npz").write_text("old")
    files = ["--input", f"x={FOLDER}\\入力.npy", "--output", f"{FOLDER}\\出力.npz"]
    windows.samebit("run", MODEL, *files, cwd=tmp_path)
    assert np.load(tmp_path / FOLDER / "出力.npz")["y"].tobytes() == expected.tobytes()
    assert len(list((tmp_path / FOLDER).iterdir())) == 4


def test_an_error_shows_a_wide_name(windows, tmp_path):
    with pytest.raises(AssertionError, match=r"error: .*'模型\.onnx'"):
        windows.samebit("run", "模型.onnx", cwd=tmp_path)


@pytest.mark.parametrize("location", ["..\\secret.bin", "C:\\secret.bin", "\\secret.bin"])
def test_external_data_stays_in_its_folder(windows, expected, tmp_path, location):
    shutil.copy(tmp_path / FOLDER / "веса.bin", tmp_path / "secret.bin")
    model = onnx.load(tmp_path / FOLDER / "réseau.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    (tmp_path / FOLDER / "réseau.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(AssertionError, match="outside the model's folder"):
        windows.samebit("run", MODEL, "--random", cwd=tmp_path)


def test_a_program_for_onnx_runtime_gets_the_bits_of_the_host(windows, expected, tmp_path):
    library = shutil.copy(windows.build / "lib" / "samebit" / "onnxruntime.dll", tmp_path)
    # ONNX Runtime's header spells the calling convention as only Microsoft's compiler knows it.
    flags = ["-std=c++20", "-static", "-municode", "-D_stdcall=__stdcall"]
    flags += ["-isystem", windows.build / "deps" / "include"]
    source, client = demo.ROOT / "tests" / "cross" / "windows_client.cc", tmp_path / "client.exe"
    demo.output_of("x86_64-w64-mingw32-g++-posix", *flags, source, library, "-o", client)
    printed = windows.run(client, MODEL, "0.75", cwd=tmp_path)
    assert [int(x) for x in printed.split()] == expected.view(np.uint32)[0].tolist()


def test_diff_loads_another_runtime_from_a_dll(windows, expected, tmp_path):
    library = json.loads(windows.samebit("info", "--json"))["ort_library"]
    report = windows.samebit(
        "diff", MODEL, "--random", "--against", library, "--json", cwd=tmp_path
    )
    assert json.loads(report)["findings"] == []
