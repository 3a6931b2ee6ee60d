"""The page, in headless Chromium."""

import os
import subprocess

import numpy as np
from planted_faults import MODELS, faulty_runtime

import samebit

HOSTILE = '</title></svg><img src=x onerror="document.body.remove()">\x1b[2J'


def render(page, option):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += [f"--user-data-dir={page.with_name('profile')}", "--window-size=1100,1500"]
    command = ["chromium", *flags, option, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_page_shows_each_finding_and_keeps_a_name_as_text(tmp_path):
    model, feed = MODELS["dense"](np.random.default_rng(0))
    model.graph.node[1].name = HOSTILE
    runtime = faulty_runtime(model, {HOSTILE: "reduced-precision", "join": "unexplained"})
    page = tmp_path / "page.html"
    samebit.diff(model.SerializeToString(), runtime, feed, html=page)
    document = render(page, "--dump-dom")
    assert document.count("<section>") == document.count('<circle class="fault"') == 2
    assert document.count("<circle") == len(model.graph.node)
    assert "<img" not in document
    assert r'&lt;img src=x onerror="document.body.remove()"&gt;\x1b[2J (Tanh)</summary>' in document
    assert "The error jumps to" in document
    render(page, f"--screenshot={tmp_path / 'page.png'}")
    assert (tmp_path / "page.png").stat().st_size > 20_000
