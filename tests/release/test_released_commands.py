"""The commands, options and JSON keys of the release, but for those that diagnose."""

import json

import numpy as np
import onnx
import pytest
import small_models
from graphs import model_of
from small_models import X, Y

COMMANDS = ["run", "test", "inspect", "bench", "trace", "diff", "check", "selftest", "info"]
LITERAL = "x=[[1, -2], [3, 4]]"


@pytest.fixture
def case(cli):
    return small_models.write_case(cli.folder / "test_scaling")


@pytest.fixture
def model(case):
    return case / "model.onnx"


def assert_keys(result, keys):
    assert set(keys.split()) <= result.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_json_and_limits(cli, command):
    text = cli.run(command, "--help").stdout
    assert "--json" in text
    assert "--limit" in text


def test_run_reports_its_outputs_and_their_fingerprint(cli, model):
    result = cli.json("run", model, "--input", LITERAL)
    assert_keys(result, "fingerprint outputs notes")
    [y] = result["outputs"]
    assert (y["name"], y["type"], y["shape"]) == ("y", "float32", [2, 2])
    assert (y["min"], y["max"], y["mean"], y["nans"], y["values"]) == (0, 12, 5, 0, Y)
    assert (
        f"fingerprint: {result['fingerprint']}" in cli.run("run", model, "--input", LITERAL).stdout
    )


def test_inputs_come_from_every_kind_of_file(cli, case, model):
    np.save(cli.folder / "x.npy", X)
    np.savez(cli.folder / "x.npz", x=X)
    onnx.save_tensor(onnx.numpy_helper.from_array(X), cli.folder / "x.pb")
    (cli.folder / "x.json").write_text(json.dumps(X.tolist()))
    (cli.folder / "x.csv").write_text("left,right\n1,-2\n3,4\n")
    (cli.folder / "feed.json").write_text(json.dumps({"x": X.tolist()}))
    for file in ("x.npy", "x.npz", "x.pb", "x.json", "x.csv"):
        assert cli.values(model, "--input", f"x={file}") == Y
    for data in ("x.npz", "feed.json", case, case / "test_data_set_0"):
        assert cli.values(model, "--data", data) == Y


def test_json_has_words_for_what_is_not_a_number(cli):
    values = cli.values(cli.identity(), "--input", "x=[NaN, nan, Infinity, -inf]")
    assert values == ["nan", "nan", "inf", "-inf"]
    assert cli.values(cli.identity(onnx.TensorProto.BOOL), "--input", "x=[True, False]") == [1, 0]


def test_random_inputs_are_those_of_splitmix64(cli):
    state = 5

    def draw():
        nonlocal state
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    state = draw() ^ ord("x")
    expected = [(draw() >> 40) * 2**-23 - 1 for _ in range(3)]
    values = cli.values(cli.identity(shape=["n"]), "--random", "--dim", "n=3", "--seed", "5")
    assert np.float32(values).tolist() == expected


def test_chosen_tensors_are_saved_and_replace_an_input_only_on_request(cli, model):
    np.savez(cli.folder / "x.npz", x=X)
    arguments = ["run", model, "--data", "x.npz", "--output", "x.npz"]
    assert "--overwrite" in cli.error(*arguments)
    cli.run(*arguments, "--tensor", "scaled", "--tensor", "y", "--overwrite")
    with np.load(cli.folder / "x.npz") as saved:
        assert (saved["scaled"].tolist(), saved["y"].tolist()) == ([[2, -6], [6, 12]], Y)


def test_sequences_and_maps_are_saved_in_parts(cli):
    values = "(seq(float[1]) s, map(int64, float) m)"
    graph = f"g {values} => {values} {{ }}"
    model = small_models.save(model_of(graph), cli.folder / "model.onnx")
    cli.run("run", model, "--input", "s=[[1], [2]]", "--input", 'm={"3": 4}', "--output", "y.npz")
    with np.load(cli.folder / "y.npz") as saved:
        parts = {name: saved[name].tolist() for name in saved}
    assert parts == {"s.0": [1], "s.1": [2], "m.keys": [3], "m.values": [4]}


@pytest.mark.parametrize("command", ["run", "bench", "test", "trace", "diff", "check"])
def test_the_commands_that_run_a_model_share_their_options(cli, case, model, command):
    inputs = [model, "--data", case, "--input", LITERAL, "--random", "--dim", "n=2"]
    arguments = {
        "bench": [*inputs, "--runs", "1", "--tensor", "y", "--output", "y.npz"],
        "test": [case],
        "trace": [*inputs, "--output", "run.trace"],
        "diff": [*inputs, "--against", "cpu"],
    }.get(command, inputs)
    arguments += ["--seed", "1", "--threads", "1", "--copy-files", "--limit", "rank=8"]
    assert "notes" in cli.json(command, *arguments, "--backend", "reference")
    gpu = ["--backend", "cuda", "--device-id", "999", "--gpu-mem-limit", "2000000000"]
    refusal = cli.run(command, *arguments, *gpu, status=2)
    assert any(word in (refusal.stdout + refusal.stderr).lower() for word in ("cuda", "gpu"))


def test_test_counts_its_cases_and_takes_the_options_of_onnx_test_runner(cli, case):
    small_models.write_case(cli.folder / "test_wrong", np.add(Y, 1))
    result = cli.json("test", ".", status=1)
    assert (result["passed"], result["failed"], result["errors"]) == (1, 1, 0)
    assert [each["status"] for each in result["cases"]] == ["passed", "failed"]
    assert_keys(result["cases"][0], "name status problems notes fingerprints")
    for options in (
        "-n scaling -j 2 -c 2 -r 2 -e reference -o 99",
        "--name test_scaling --jobs 2 --concurrent 2 --repeat 2 --provider cpu --optimization 0",
    ):
        [chosen] = cli.json("test", ".", *options.split())["cases"]
        assert chosen["fingerprints"] == result["cases"][0]["fingerprints"]


@pytest.mark.parametrize("option", ["-a", "--atol", "-t", "--rtol"])
def test_an_option_widens_the_tolerance(cli, option):
    case = small_models.write_case(cli.folder / "case", np.add(Y, 1))
    assert cli.json("test", case, option, "2")["passed"] == 1


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.txt", "per_sample_tolerance:2"),
        ("config.txt", "relative_per_sample_tolerance:2"),
        ("data.json", '{"atol": 2}'),
        ("data.json", '{"rtol": 2}'),
    ],
)
def test_a_file_widens_the_tolerance(cli, file, text):
    case = small_models.write_case(cli.folder / "case", np.add(Y, 1))
    (case / file).write_text(text)
    assert cli.json("test", case)["passed"] == 1


def test_inspect_describes_a_model_and_what_it_cannot_run(cli, model):
    result = cli.json("inspect", model)
    assert_keys(result, "opsets metadata inputs optional_inputs outputs operators notes")
    assert (result["producer_name"], result["producer_version"]) == ("maker", "2")
    counts = [result[key] for key in ("ir_version", "nodes", "weights", "weight_bytes")]
    assert counts == [10, 2, 2, 8]
    unknown = small_models.save(model_of("g () => (y) { y = Frobnicate() }"), model)
    result = cli.json("inspect", unknown, status=1)
    assert "Frobnicate" in str(result["unsupported"])
    assert "Frobnicate" in str(result["obstacle"])


def test_bench_reports_times_and_a_profile(cli, model):
    result = cli.json("bench", model, "--runs", "3", "--threads", "1", "--profile")
    assert_keys(result, "inputs target load_ms first_run_ms peak_memory_bytes fingerprint")
    assert (result["backend"], result["threads"], result["runs"]) == ("cpu", 1, 3)
    times = [result[key] for key in ("min_ms", "p10_ms", "median_ms", "p90_ms", "max_ms")]
    assert times == sorted(times)
    assert result["steps"][0]["device"] == result["kernels"][0]["device"] == "cpu"


def test_selftest_reports_each_result(cli):
    result = cli.json("selftest")
    assert result["passed"]
    assert_keys(result, "numerics notes")
    assert_keys(result["results"][0], "family kernel target fingerprint expected")


def test_info_describes_the_build_and_follows_the_environment(cli, monkeypatch):
    result = cli.json("info")
    assert_keys(result, "version numerics backends limits zlib notes")
    assert f"ort library: {result['ort_library']}" in cli.run("info").stdout.splitlines()
    monkeypatch.setenv("SAMEBIT_TARGET", result["targets"][-1])
    assert cli.json("info")["target"] == result["targets"][-1]


def test_an_error_has_a_code_and_a_message(cli):
    error = cli.json("run", "absent.onnx", status=2)["error"]
    assert error["code"] == "file_not_found"
    assert cli.error("run", "absent.onnx") == f"error: {error['message']}"


def test_null_and_none_are_an_empty_optional(cli):
    graph = "g (optional(float[1]) x) => (bool y) { y = OptionalHasElement(x) }"
    model = small_models.save(model_of(graph), cli.folder / "model.onnx")
    given = [cli.values(model, "--input", f"x={text}") for text in ("null", "None", "[1]")]
    assert given == [False, False, True]
