"""The demo, as the suites that run it on other builds and installations need to know it."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ARGUMENTS = ["run", "examples/digits/model.onnx", "--input", "image=examples/digits/seven.npy"]
MODEL = ROOT / "examples" / "digits" / "model.onnx"
IMAGE = ROOT / "examples" / "digits" / "seven.npy"


def output_of(*command, cwd=ROOT, env=None, statuses=(0,)):
    """Runs a command that must succeed, or end with another of the statuses."""
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode in statuses, (
        f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}"
    )
    return result.stdout


def fingerprint_in(text):
    """The first fingerprint that the text shows."""
    match = re.search(r"[Ff]ingerprint:?\s+([0-9a-f]{32})\b", text)
    assert match, f"no fingerprint in:\n{text}"
    return match[1]


def promised_fingerprint():
    return fingerprint_in((ROOT / "README.md").read_text(encoding="utf-8"))
