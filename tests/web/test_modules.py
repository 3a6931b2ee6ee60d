"""The two modules, and which engine gets which."""

import functools
import json
import re

import demo
import pytest
import web_hosts
from machines import MACHINES

import samebit

DISASSEMBLER = web_hosts.ROOT / "build" / "web-tools" / "binaryen" / "bin" / "wasm-dis"


@pytest.mark.parametrize("target", ["wasm", "wasm_fma"])
def test_a_module_is_under_four_megabytes(target):
    assert (web_hosts.PACKAGE / "dist" / f"{target}.wasm").stat().st_size < 4_000_000


@pytest.mark.parametrize(
    ("target", "probed"),
    [("wasm", set()), ("wasm_fma", {"f32x4.relaxed_madd", "f64x2.relaxed_madd"})],
)
def test_a_module_has_no_instruction_whose_result_is_open_but_those_of_the_probe(target, probed):
    text = demo.output_of(DISASSEMBLER, web_hosts.PACKAGE / "dist" / f"{target}.wasm")
    names = set(re.findall(r"\(([if]\d+x\d+\.\w+)", text))
    assert {name for name in names if re.search("relaxed|laneselect|i7x16", name)} == probed


@functools.cache
def native_fingerprints():
    report = json.loads(MACHINES["host-gcc"].samebit("selftest", "--json"))
    return {(row["family"], row["fingerprint"]) for row in report["results"]}


def expect_standard_bits(report):
    assert report["numerics"] == samebit.numerics_version
    assert report["passed"], report["failures"]
    assert {row["target"] for row in report["results"]} == {"reference", report["target"]}
    assert {(x["family"], x["fingerprint"]) for x in report["results"]} == native_fingerprints()


def test_the_selftest_passes(site, configuration):
    expect_standard_bits(configuration.call(site, "selftest"))


@pytest.mark.parametrize(
    ("host", "target"),
    [
        ("firefox", "wasm_fma"),
        ("node --liftoff-only", "wasm_fma"),
        ("node --no-liftoff", "wasm_fma"),
        ("node-20", "wasm"),
        # On x86 this V8 has the relaxed multiply-add, and rounds twice.
        ("node --no-enable-fma3", "wasm"),
    ],
)
def test_an_engine_gets_the_module_that_gives_the_standard_bits(site, host, target):
    report = site.call(host, "tests/bits.mjs", "selftest", {"threads": 2})
    assert (report["target"], report["threads"]) == (target, 2)
    expect_standard_bits(report)


@pytest.mark.parametrize(("host", "simd"), [("chromium", True), ("firefox", "fixed")])
def test_a_page_that_is_not_isolated_works_on_one_thread(site, host, simd):
    job = {"threads": 2, "simd": simd}
    report = site.call(host, "tests/bits.mjs", "selftest", job, is_isolated=False)
    assert report["threads"] == 1
    expect_standard_bits(report)


def test_the_selftest_fails_if_the_probe_is_made_to_lie(site):
    job = {"threads": 1, "fakesProbe": True}
    report = site.call("node --no-enable-fma3", "tests/bits.mjs", "selftest", job)
    assert (report["target"], report["passed"]) == ("wasm_fma", False)
    assert "gemm" in {row["kernel"] for row in report["failures"]}


def test_the_other_module_under_the_chosen_one_s_name_is_refused(site):
    swapped = site.folder / "swapped"
    swapped.mkdir()
    for kind in ("js", "wasm"):
        (swapped / f"wasm.{kind}").symlink_to(web_hosts.PACKAGE / "dist" / f"wasm_fma.{kind}")
    job = {"threads": 1, "folder": "swapped"}
    with pytest.raises(RuntimeError, match=r"the file for wasm of samebit \S+ holds wasm_fma"):
        site.call("node --no-enable-fma3", "tests/bits.mjs", "selftest", job)


def test_a_page_that_forbids_workers_gets_one_thread(site):
    page = site.folder / "index.html"
    policy = """<meta http-equiv="Content-Security-Policy" content="worker-src 'none'">"""
    page.write_text(page.read_text().replace("<script", f"{policy}<script"))
    report = site.call("chromium", "tests/bits.mjs", "selftest", {"threads": 2})
    assert report["threads"] == 1
    expect_standard_bits(report)


def test_a_node_whose_workers_cannot_start_gets_one_thread():
    program = """import { env, info } from "./index.js";
        env.wasm.numThreads = 2;
        console.log((await info()).threads);"""
    command = web_hosts.NODE, "--input-type=module", "--eval", program
    assert demo.output_of(*command, cwd=web_hosts.PACKAGE / "dist") == "1\n"
