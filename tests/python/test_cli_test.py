"""`samebit test`: finding cases, binding their files, and tolerances."""

from pathlib import Path

import demo
import numpy as np
import onnx
import pytest
from command_line import value
from onnx import helper, numpy_helper


def write_data_set(folder, inputs, outputs):
    folder.mkdir(parents=True)
    for role, tensors in (("input", inputs), ("output", outputs)):
        for position, (name, number) in enumerate(tensors):
            tensor = numpy_helper.from_array(np.float32(np.atleast_1d(number)), name)
            onnx.save_tensor(tensor, folder / f"{role}_{position}.pb")


def write_case(cli, name="case", inputs=(("a", 5), ("b", 2)), outputs=(("y", 3),)):
    cli.subtraction(f"{name}/model.onnx")
    write_data_set(cli.folder / name / "test_data_set_0", inputs, outputs)
    return name


def test_files_bind_by_name_whatever_their_order_and_a_note_says_so(cli):
    case = write_case(cli, inputs=[("b", 2), ("a", 5)])
    note = "input_0.pb is bound by its name to input 'b'; its position would give 'a'"
    assert note in cli.run("test", case).stdout
    for folder in (case, f"{case}/test_data_set_0"):
        result = cli.run("run", f"{case}/model.onnx", "--data", folder)
        assert "[3]" in result.stdout
        assert note in result.stderr


def test_files_without_names_bind_by_position_and_skip_initializers(cli):
    nodes = [helper.make_node("Sub", ["x", "w"], ["y"])]
    weights = numpy_helper.from_array(np.float32([2]), "w")
    cli.save(nodes, [value("w", [1]), value("x", [1])], [value("y")], [weights])
    write_data_set(cli.folder / "set", [("", 5)], [("", 3)])
    assert cli.json("test", ".")["cases"][0]["notes"] == []


def test_files_bind_by_position_if_the_model_knows_none_of_their_names(cli):
    case = write_case(cli, inputs=[("p", 5), ("q", 2)])
    assert "input_1.pb is bound by its position to input 'b'" in cli.run("test", case).stdout


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"inputs": [("a", 5), ("q", 2)]}, "holds 'q', but the model's inputs are 'a', 'b'"),
        ({"inputs": [("b", 5), ("", 2)]}, "both bound to input 'b'"),
        ({"inputs": [("", 5), ("", 2), ("", 1)]}, "no input at position 2"),
        ({"inputs": [("a", 5)]}, "'b'"),
        ({"outputs": []}, "no output_N.pb"),
    ],
)
def test_a_data_set_that_does_not_fit_is_an_error(cli, files, cause):
    [case] = cli.json("test", write_case(cli, **files), status=2)["cases"]
    assert case["status"] == "error"
    assert cause in case["problems"][0]


def test_folders_are_searched_and_a_difference_gives_status_1(cli):
    write_case(cli, "all/good")
    write_case(cli, "all/deeper/bad", outputs=[("y", 4)])
    text = cli.run("test", "all", status=1).stdout
    assert "failed  all/deeper/bad" in text
    assert "at [0], is 3 instead of 4" in text
    assert text.endswith("1 passed, 1 failed, 0 could not run\n")
    assert cli.json("test", "all/good/test_data_set_0/", "all/good/model.onnx")["passed"] == 2


@pytest.mark.parametrize(
    ("files", "options", "status"),
    [
        ({}, [], 1),
        ({}, ["-a", "0.5"], 0),
        ({}, ["--rtol", "0.1"], 0),
        ({"data.json": '{"atol": 0.5}'}, ["--atol", "0"], 0),
        ({"config.txt": "\ufeffrelative_per_sample_tolerance:0.1\r\n"}, [], 0),
        ({"config.txt": "per_sample_tolerance: 0", "data.json": '{"atol": 0.5}'}, [], 1),
        ({"config.txt": "# a remark\rper_sample_tolerance:0.5\r"}, [], 0),
        ({"config.txt": "per_sample_tolerance:0,5"}, [], 2),
    ],
)
def test_tolerances_come_from_the_case_before_the_options(cli, files, options, status):
    case = write_case(cli, outputs=[("y", 3.25)])
    for name, text in files.items():
        (cli.folder / case / name).write_bytes(text.encode())
    cli.run("test", case, *options, status=status)


def test_nothing_to_test_is_an_error(cli):
    assert "holds no test case" in cli.error("test", ".")
    assert "'absent' does not exist" in cli.error("test", "absent")
    assert "no folder beside" in cli.run("test", cli.subtraction(), status=2).stdout


def test_the_flags_of_onnx_test_runner_choose_and_repeat_cases(cli):
    folder = demo.ROOT / "tests" / "exported"
    plain = cli.json("test", folder)
    flags = ["-j", "2", "-c", "3", "-r", "5", "-e", "cpu", "-o", "99", "-a", "1e-5", "-t", "1e-5"]
    assert cli.json("test", *flags, folder) == plain
    last = plain["cases"][-1]
    assert cli.json("test", "-n", Path(last["name"]).name, folder)["cases"] == [last]
    assert "no case is called 'absent'" in cli.error("test", "-n", "absent", folder)
    assert "'0' is not a whole number from 1" in cli.error("test", "-j", "0", folder)


def test_swapped_and_transposed_data_is_told_from_wrong_data(cli):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Exp", ["x"], ["z"])]
    cli.save(nodes, [value("x")], [value("y"), value("z")])
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    expected = {"swapped": np.exp(x), "transposed": -x.T, "wrong": x}
    for name, y in expected.items():
        write_data_set(cli.folder / name, [("x", x)], [("y", y)])
    problems = sorted(cli.json("test", ".", status=1)["cases"][0]["problems"])
    assert problems[0].endswith("the expected data is that of output 'z'")
    assert problems[1].endswith("the expected data is this output with its last two axes swapped")
    assert "expected data" not in problems[2]
