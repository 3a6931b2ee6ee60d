"""SmolLM2-135M-Instruct in 4 bits, as onnxruntime-genai's builder exports it by default."""

import os
import subprocess
from pathlib import Path

from zoo import cache, exports, frameworks

WEIGHTS = cache.Repository(
    "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
)
# What the builder needs beyond the environment that exports.py makes.
BUILDER_PACKAGES = (
    "onnx-ir==1.2.0",
    "onnx==1.24.0",
    "onnxruntime-genai==0.18.0",
    "onnxruntime==1.32.0",
    "transformers==5.27.1",
)


def folder() -> Path:
    python = exports.python()

    def install(target: Path) -> None:
        pip = [str(python), "-I", "-m", "pip", *frameworks.PIP_INSTALL]
        subprocess.run([*pip, f"--target={target}", *BUILDER_PACKAGES], check=True)

    def fill(target: Path) -> None:
        packages = cache.entry(f"genai-builder-{frameworks.digest(BUILDER_PACKAGES)}", install)
        for name in "generation_config.json", "tokenizer.json", "tokenizer_config.json":
            WEIGHTS.file(name)
        options = ["-i", str(WEIGHTS.checkpoint()), "-o", str(target), "-p", "int4", "-e", "cpu"]
        options += ["--extra_options", "hf_token=false"]
        paths = {"PYTHONPATH": str(packages), "LD_LIBRARY_PATH": str(python.parents[1] / "lib")}
        subprocess.run(
            [python, "-s", "-m", "onnxruntime_genai.models.builder", *options],
            env=os.environ | paths | {"ORTGENAI_DISABLE_TELEMETRY": "1"},
            cwd=target.parent,
            check=True,
        )

    return cache.entry(f"smollm2-{frameworks.digest(WEIGHTS, BUILDER_PACKAGES)}", fill)
