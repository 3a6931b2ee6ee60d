"""The entries and settings that have an effect in the release's libonnxruntime."""

import ctypes
import json
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
import small_models
from small_models import ENDLESS, NOISE, X, Y

import samebit

# Places in the table of ONNX Runtime's header, which never move.
SLOTS = {
    "GetErrorCode": 1,
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "CreateSession": 7,
    "CreateSessionFromArray": 8,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetOptimizedModelFilePath": 11,
    "EnableProfiling": 14,
    "SessionGetInputTypeInfo": 33,
    "CreateRunOptions": 39,
    "RunOptionsSetTerminate": 46,
    "CreateTensorWithDataAsOrtValue": 49,
    "GetTensorMutableData": 51,
    "CastTypeInfoToTensorInfo": 55,
    "GetDimensions": 62,
    "CreateCpuMemoryInfo": 69,
    "GetAllocatorWithDefaultOptions": 78,
    "SessionEndProfiling": 110,
    "AddFreeDimensionOverrideByName": 124,
    "AddSessionConfigEntry": 130,
    "AddRunConfigEntry": 165,
    "GetBuildInfoString": 254,
}
ORT_INVALID_ARGUMENT = 2
SCALING = small_models.scaling()


class Refusal(Exception):
    """Holds a status's code and message."""


class Client:
    """Calls the table as a C program would. It releases nothing."""

    def __init__(self, path):
        library = ctypes.CDLL(path)
        library.OrtGetApiBase.restype = ctypes.POINTER(c_void_p)
        get_api = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), ctypes.c_uint32)
        self.table = get_api(library.OrtGetApiBase()[0])(24)
        self.environment = self.make("CreateEnv", 3, b"test")

    def function(self, name, result=c_void_p):
        return ctypes.CFUNCTYPE(result)(self.table[SLOTS[name]])

    def call(self, name, *arguments):
        if status := self.function(name)(*arguments):
            code = self.function("GetErrorCode", ctypes.c_int)(c_void_p(status))
            raise Refusal(code, self.function("GetErrorMessage", c_char_p)(c_void_p(status)))

    def make(self, name, *arguments):
        result = c_void_p()
        self.call(name, *arguments, byref(result))
        return result

    def options(self, kind, entries):
        """`kind` is Session or Run."""
        options = self.make(f"Create{kind}Options")
        for key, value in entries.items():
            self.call(f"Add{kind}ConfigEntry", options, key.encode(), str(value).encode())
        return options

    def load(self, model, options):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        size = c_size_t(len(data))
        return self.make("CreateSessionFromArray", self.environment, data, size, options)

    def run(self, session, options=None):
        """Gives X as x, and returns y."""
        memory, one = self.make("CreateCpuMemoryInfo", 0, 0), c_size_t(1)
        data = c_void_p(X.ctypes.data), c_size_t(X.nbytes)
        shape = (c_int64 * 2)(*X.shape), c_size_t(2)
        x = self.make("CreateTensorWithDataAsOrtValue", memory, *data, *shape, 1)
        inputs, outputs = (byref(c_char_p(b"x")), byref(x), one), (byref(c_char_p(b"y")), one)
        y = self.make("Run", session, options, *inputs, *outputs)
        contents = ctypes.string_at(self.make("GetTensorMutableData", y), X.nbytes)
        return np.frombuffer(contents, np.float32).reshape(X.shape).tolist()


@pytest.fixture
def client(cli):
    return Client(cli.json("info")["ort_library"])


def test_the_build_information_begins_with_our_name(client):
    assert client.function("GetBuildInfoString", c_char_p)().startswith(b"samebit")


@pytest.mark.parametrize(
    ("key", "value"), [("samebit.backend", "reference"), ("samebit.target", samebit.targets()[-1])]
)
def test_an_entry_chooses_what_runs(client, key, value):
    assert client.run(client.load(SCALING, client.options("Session", {key: value}))) == Y
    with pytest.raises(Refusal, match="abacus") as caught:
        client.load(SCALING, client.options("Session", {key: "abacus"}))
    assert caught.value.args[0] == ORT_INVALID_ARGUMENT


def test_entries_decide_random_numbers_as_the_options_of_python_do(client):
    options, run_options = samebit.SessionOptions(), samebit.RunOptions()
    options.seed, run_options.run_index = 5, 9
    [y] = samebit.InferenceSession(NOISE.SerializeToString(), options).run(
        [], {"x": X}, run_options
    )
    session = client.load(NOISE, client.options("Session", {"samebit.seed": 5}))
    assert client.run(session, client.options("Run", {"samebit.run_index": 9})) == y.tolist()


def test_an_entry_copies_the_files_so_that_they_may_change(client, tmp_path):
    small_models.scaling_with_external_data(tmp_path)
    options = client.options("Session", {"samebit.copy_files": 1, "samebit.backend": "reference"})
    path = bytes(tmp_path / "external.onnx")
    session = client.make("CreateSession", client.environment, path, options)
    with open(tmp_path / "weights", "r+b") as weights:
        weights.write(bytes(8))
    assert client.run(session) == Y


def test_an_entry_says_where_bytes_find_their_external_data(client, tmp_path):
    entries = {"session.model_external_initializers_file_folder_path": tmp_path}
    model = small_models.scaling_with_external_data(tmp_path)
    assert client.run(client.load(model, client.options("Session", entries))) == Y


def test_a_run_ends_after_its_timeout_or_when_terminated(client):
    session = client.load(ENDLESS, client.options("Session", {}))
    terminated = client.options("Run", {})
    client.call("RunOptionsSetTerminate", terminated)
    for options in (terminated, client.options("Run", {"samebit.timeout_ms": 10})):
        with pytest.raises(Refusal, match=r"cancelled|deadline|time"):
            client.run(session, options)


def test_the_settings_of_onnx_runtime_have_their_effects(client, tmp_path):
    options = client.options("Session", {})
    client.call("EnableProfiling", options, bytes(tmp_path / "profile"))
    client.call("SetOptimizedModelFilePath", options, bytes(tmp_path / "copy.onnx"))
    client.call("AddFreeDimensionOverrideByName", options, b"n", c_int64(5))
    session = client.load(SCALING, options)
    client.run(session)

    allocator = client.make("GetAllocatorWithDefaultOptions")
    profile = ctypes.string_at(client.make("SessionEndProfiling", session, allocator)).decode()
    assert json.loads(Path(profile).read_text())
    assert (tmp_path / "copy.onnx").read_bytes() == SCALING.SerializeToString()
    declared, shape = client.make("SessionGetInputTypeInfo", session, c_size_t(0)), (c_int64 * 2)()
    tensor = client.make("CastTypeInfoToTensorInfo", declared)
    client.call("GetDimensions", tensor, shape, c_size_t(2))
    assert list(shape) == [5, 2]
