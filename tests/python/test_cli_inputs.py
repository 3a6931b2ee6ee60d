"""Model files and input files, as ONNX and NumPy write them, and as they go wrong."""

import io
import json
import os

import numpy as np
import onnx
import pytest
from command_line import value
from onnx import TensorProto, helper, numpy_helper

NUMBERS = np.arange(24).reshape(2, 3, 4)
ARRAYS = [
    *(
        NUMBERS.astype(code)
        for code in [
            "?",
            "i1",
            "u1",
            "<i2",
            ">u2",
            ">i4",
            "u4",
            ">i8",
            "u8",
            ">f2",
            "f4",
            ">f4",
            ">f8",
            ">c8",
            "c16",
        ]
    ),
    np.asfortranarray(NUMBERS, "f4"),
    np.array(2.5, "f4"),
    np.zeros((0, 3), "f4"),
    np.array([["a", "größe"], ["", "\U0001f600"]], ">U5", order="F"),
]


def pass_through(cli, element_type, *options):
    cli.run("run", cli.identity(element_type), *options, "--output", "y.npz")
    with np.load(cli.folder / "y.npz") as saved:
        return saved["y"]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype.str}{array.shape}")
def test_arrays_pass_through_unchanged(cli, array):
    np.save(cli.folder / "x.npy", array)
    native = array.astype(array.dtype.newbyteorder("="))
    result = pass_through(cli, helper.np_dtype_to_tensor_dtype(native.dtype), "--input", "x=x.npy")
    np.testing.assert_array_equal(result, native, strict=True)


@pytest.mark.parametrize(
    "element_type", [TensorProto.BFLOAT16, TensorProto.FLOAT8E5M2, TensorProto.INT4]
)
def test_types_that_numpy_lacks_travel_as_bytes(cli, element_type):
    array = np.array([-2, 0, 3]).astype(helper.tensor_dtype_to_np_dtype(element_type))
    np.save(cli.folder / "x.npy", array)
    assert pass_through(cli, element_type, "--input", "x=x.npy").tobytes() == array.tobytes()
    assert cli.values("model.onnx", "--input", "x=x.npy") == [-2, 0, 3]


def test_every_kind_of_file_gives_the_same_input(cli):
    array = np.float32([[0.5, -2]])
    files = ["stored.npz", "tensor.pb", "plain.json", "windows.json"]
    np.savez(cli.folder / "stored.npz", other=array + 1, x=array)
    onnx.save_tensor(numpy_helper.from_array(array), cli.folder / "tensor.pb")
    (cli.folder / "plain.json").write_text(json.dumps(array.tolist()))
    (cli.folder / "windows.json").write_text(json.dumps(array.tolist()), encoding="utf-16")
    for version in (1, 2, 3):
        files.append(f"version{version}.npy")
        with open(cli.folder / files[-1], "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
    for name in files:
        assert cli.values(cli.identity(), "--input", f"x={name}") == array.tolist(), name


def test_compressed_archives_are_read(cli):
    np.savez_compressed(cli.folder / "x.npz", x=np.float32([1, 2]))
    assert cli.values(cli.identity(), "--data", "x.npz") == [1, 2]


def test_data_binds_by_name_and_input_overrides_it(cli):
    np.savez(cli.folder / "data.npz", b=np.float32([1]), a=np.float32([5]), y=np.float32([9]))
    (cli.folder / "data.json").write_text('{"b": [1], "a": [5]}')
    for data in ("data.npz", "data.json"):
        assert cli.values(cli.subtraction(), "--data", data) == [4]
        assert cli.values("model.onnx", "--data", data, "--input", "b=[3]") == [2]


def saved(save, array):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(np.save, np.array([{}])), "pickled"),
        (saved(np.save, np.zeros(2, "i4,f4")), "records"),
        (saved(np.save, np.zeros(2, "f4"))[:-1], "takes 8 bytes, but there are 7"),
        (saved(np.savez, np.zeros(2, "f4"))[:-30], "truncated"),
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "PNG image"),
        (b"Access denied\n", "'Access denied'"),
    ],
    ids=range(7),
)
def test_a_wrong_input_file_is_named_with_the_cause(cli, content, cause):
    (cli.folder / "x.npy").write_bytes(content)
    message = cli.error("run", cli.identity(), "--input", "x=x.npy")
    assert "'x.npy'" in message
    assert cause in message


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, model: None, "does not exist"),
        (lambda path, model: path.mkdir(), "is a folder"),
        (lambda path, model: path.symlink_to("absent"), "is a link"),
        (lambda path, model: path.write_bytes(b""), "empty"),
        (lambda path, model: path.write_bytes(model[:-20]), "truncated"),
        (
            lambda path, model: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
            "git lfs pull",
        ),
        (lambda path, model: path.write_text("\n<!DOCTYPE html><html></html>"), "HTML"),
        (lambda path, model: path.write_bytes(saved(np.savez, 1)), "zip archive"),
        (lambda path, model: path.write_bytes(saved(np.save, 1)), ".npy array"),
    ],
)
@pytest.mark.parametrize("command", ["run", "inspect", "bench"])
def test_a_wrong_model_file_is_named_with_the_cause(cli, command, spoil, cause):
    spoil(cli.folder / "wrong.onnx", (cli.folder / cli.identity()).read_bytes())
    message = cli.error(command, "wrong.onnx")
    assert "'wrong.onnx'" in message
    assert cause in message


WEIGHTS = b"\xff" + np.float32([1.5, -2]).tobytes() + b"\xff"


def external_model(cli, path, location):
    weights = TensorProto(
        name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL
    )
    for key, text in {"location": location, "offset": "1", "length": "8"}.items():
        weights.external_data.add(key=key, value=text)
    return cli.save([helper.make_node("Neg", ["w"], ["y"])], [], [value("y")], [weights], path)


def test_external_data_is_read_from_its_offset(cli):
    model = external_model(cli, "model.onnx", "weights.bin")
    assert "'weights.bin', which is missing" in cli.error("run", model)
    (cli.folder / "weights.bin").write_bytes(WEIGHTS[:5])
    assert "truncated" in cli.error("run", model)
    (cli.folder / "weights.bin").write_bytes(WEIGHTS)
    assert cli.values(model) == [-1.5, 2]


@pytest.mark.parametrize(
    "location",
    ["../outside.bin", "a/../../outside.bin", "{}/outside.bin", "link.bin", "up/outside.bin"],
)
def test_external_data_stays_in_the_models_folder(cli, location):
    (cli.folder / "outside.bin").write_bytes(WEIGHTS)
    model = external_model(cli, "inner/model.onnx", location.format(cli.folder))
    os.symlink("../outside.bin", cli.folder / "inner/link.bin")
    os.symlink("..", cli.folder / "inner/up")
    assert "outside the model's folder" in cli.error("run", model)


def test_a_hugging_face_cache_loads(cli):
    external_model(cli, "blobs/1111", "model.onnx_data")
    (cli.folder / "blobs/2222").write_bytes(WEIGHTS)
    snapshot = cli.folder / "snapshots/main/onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1111")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2222")
    assert cli.values(snapshot / "model.onnx") == [-1.5, 2]


@pytest.mark.parametrize(
    ("element_type", "field", "fitting", "beyond"),
    [
        (TensorProto.UINT8, "int32_data", 255, 256),
        (TensorProto.UINT16, "int32_data", 0, -1),
        (TensorProto.INT8, "int32_data", -128, 128),
        (TensorProto.INT16, "int32_data", 32767, -32769),
        (TensorProto.UINT32, "uint64_data", 2**32 - 1, 2**32),
    ],
)
def test_a_typed_field_is_never_narrowed(cli, element_type, field, fitting, beyond):
    def feed(number):
        tensor = TensorProto(data_type=element_type, dims=[1], **{field: [number]})
        (cli.folder / "x.pb").write_bytes(tensor.SerializeToString())
        return [cli.identity(element_type), "--input", "x=x.pb"]

    assert cli.values(*feed(fitting)) == [fitting]
    assert f"holds {beyond}, which does not fit" in cli.error("run", *feed(beyond))
