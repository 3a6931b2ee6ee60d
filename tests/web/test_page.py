"""The example page, as a person uses it in Chromium."""

import json
import shutil

import demo
import numpy as np
import onnx
import pytest
import web_hosts
from graphs import model_of
from machines import MACHINES
from playwright.sync_api import expect, sync_playwright

PAGE = web_hosts.ROOT / "build" / "web-page"
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=web_hosts.CHROMIUM_FLAGS
        )


@pytest.fixture(scope="module")
def server():
    """As a plain host has it: in a subfolder, and without the headers that isolate a page."""
    with web_hosts.serve(PAGE.parent, is_isolated=False) as server:
        yield server


@pytest.fixture
def page(browser, server):
    """On a phone. It must raise no error, and ask for nothing but its own files."""
    with browser.new_context(viewport=PHONE, has_touch=True) as context:
        page = context.new_page()
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        context.on("request", lambda request: requests.append((request.method, request.url)))
        page.goto(f"{server.url}{PAGE.name}/")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    own = {f"{server.url}{path.relative_to(PAGE.parent)}" for path in PAGE.rglob("*")}
    assert errors == []
    assert set(requests[1:]) <= {("GET", url) for url in own}


def test_the_selftest_says_yes_and_leaves_the_page_responsive(page):
    steps_painted = page.evaluate(
        """async () => {
            const progress = document.querySelector("#progress");
            const seen = new Set();
            while (!document.querySelector("#verdict.good, #verdict.bad")) {
                seen.add(progress.value);
                await new Promise(requestAnimationFrame);
            }
            return seen.size;
        }"""
    )
    assert steps_painted > 10
    expect(page.locator("#verdict")).to_contain_text("Yes. All")
    assert len(page.workers) == 1


def test_the_readme_s_digit_has_the_readme_s_fingerprint(page):
    expect(page.locator("#digit-note")).to_have_text("These are the bits that the README promises.")
    expect(page.locator("#digit-fingerprint")).to_have_text(demo.promised_fingerprint())
    expect(page.locator("#digit")).to_have_text("7")


def clear(page):
    expect(page.locator("#digit")).to_have_text("7")
    page.get_by_role("button", name="Clear").press("Enter")
    expect(page.locator("#digit")).to_have_text("…")


def test_a_finger_draws_a_zero(page):
    clear(page)
    page.locator("#pad").scroll_into_view_if_needed()
    box = page.locator("#pad").bounding_box()
    touch = page.context.new_cdp_session(page)
    for step, angle in enumerate(np.linspace(0, 2 * np.pi, 25)):
        x = box["x"] + box["width"] * (0.5 + 0.22 * np.sin(angle))
        y = box["y"] + box["height"] * (0.5 + 0.42 * np.cos(angle))
        event = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        touch.send("Input.dispatchTouchEvent", event)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#digit")).to_have_text("0")


def test_the_keyboard_draws_a_one(page):
    clear(page)
    for key in ["Shift+Tab", *["Shift+ArrowDown"] * 7, "ArrowRight", *["Shift+ArrowUp"] * 7]:
        page.keyboard.press(key)
    expect(page.locator("#digit")).to_have_text("1")


def run(page):
    page.get_by_role("button", name="Run", exact=True).click()


def test_a_trace_of_one_s_own_model_agrees_at_the_desk(page, tmp_path):
    page.set_input_files("#model", demo.MODEL)
    page.locator("#inputs").get_by_label("File").set_input_files(demo.IMAGE)
    run(page)
    expect(page.locator("#own-fingerprint")).to_have_text(demo.promised_fingerprint())
    expect(page.locator("#outputs")).to_contain_text("float32[1, 10] [0.0013683945, 0.0002060622,")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save a trace").click()
    trace = tmp_path / download.value.suggested_filename
    download.value.save_as(trace)
    report = MACHINES["host-gcc"].samebit("diff", demo.MODEL, "--against", trace)
    assert "WebAssembly" in report
    assert "agree exactly" in report


def test_external_data_and_an_archive_give_the_command_line_s_fingerprint(page, tmp_path):
    model, weights, data = (tmp_path / name for name in ("m.onnx", "weights/m.data", "inputs.npz"))
    weights.parent.mkdir()
    graph = "g (float[N, 40] x) => (float[N, 40] y) { y = MatMul(x, w) }"
    w = np.random.default_rng(0).standard_normal((40, 40), np.float32)
    onnx.save(model_of(graph, w=w), model, save_as_external_data=True, location="weights/m.data")
    np.savez_compressed(data, x=w[:3])
    page.set_input_files("#model", model)
    expect(page.get_by_role("alert")).to_contain_text("'weights/m.data'. Choose both files")
    page.set_input_files("#model", [weights, model])
    expect(page.locator("#own-status")).to_contain_text("Loaded")
    page.set_input_files("#archive", data)
    run(page)
    native = json.loads(MACHINES["host-gcc"].samebit("run", model, "--data", data, "--json"))
    expect(page.locator("#own-fingerprint")).to_have_text(native["fingerprint"])
    page.get_by_role("textbox").fill("[]")
    expect(page.locator("#results")).to_be_hidden()


def test_wrong_files_are_named_for_what_they_are(page):
    page.set_input_files("#model", demo.IMAGE)
    expect(page.get_by_role("alert")).to_have_text(
        "'seven.npy' is not an ONNX model: it is a NumPy .npy array"
    )
    page.set_input_files("#model", demo.MODEL)
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("'image'")
    page.get_by_role("textbox").fill("[[1, 2]]")
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("float32[1, 2]")


def test_names_and_strings_from_a_model_stay_text(page, tmp_path):
    name = "<img src=x>" + "long" * 40
    graph = f'g (string[1] "{name}") => (string[1] "{name}!") {{ "{name}!" = Identity("{name}") }}'
    onnx.save(model_of(graph), tmp_path / "<img>.onnx")
    page.set_input_files("#model", tmp_path / "<img>.onnx")
    expect(page.locator("legend")).to_have_text(f"{name}: string[1]")
    page.get_by_role("textbox").fill('["<img>"]')
    run(page)
    expect(page.locator("#outputs")).to_have_text(f'{name}!string[1] ["<img>"]')
    assert page.locator("img").count() == 0
