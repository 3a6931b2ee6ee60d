"""The packed package, in a new project outside the checkout."""

import json
import shutil

import demo
import pytest
import web_hosts


@pytest.fixture(scope="module")
def project(new_project):
    folder = new_project("app")
    (folder / "public").mkdir()
    for file in (demo.MODEL, demo.IMAGE):
        shutil.copy(file, folder / "public")
    return folder


def seven(threads):
    return {"digit": 7, "fingerprint": demo.promised_fingerprint(), "threads": threads}


@pytest.mark.parametrize("node", [web_hosts.NODE, web_hosts.NODE_20], ids=["node", "node-20"])
def test_a_program_reads_the_digit_and_ends_without_releasing_its_session(project, node):
    assert json.loads(demo.output_of("timeout", "60", node, "node.js", cwd=project)) == seven(2)


@pytest.mark.parametrize("is_isolated", [True, False])
def test_a_vite_build_reads_it_in_the_page_and_in_workers(project, is_isolated):
    web_hosts.npm(project, "exec", "vite", "build")
    with web_hosts.serve(project / "dist", is_isolated=is_isolated) as server:
        outcome = web_hosts.visit("chromium", server)
    assert outcome == dict.fromkeys(["page", "proxy", "worker"], seven(2 if is_isolated else 1))


@pytest.mark.parametrize("module", ["nodenext", "preserve"])
def test_the_declared_types_fit_a_program(project, module):
    options = ["--noEmit", "--strict", "--allowJs", "--target", "es2022", "--module", module]
    assert web_hosts.npm(project, "exec", "--", "tsc", *options, "digit.js") == ""
