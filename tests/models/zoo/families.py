"""A tiny random model of each family of language models, from onnxruntime-genai's builder."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx

from zoo import cache, exports
from zoo.frameworks import PIP_INSTALL, digest
from zoo.session import Array, Session, Tensors

SCRIPT = Path(__file__).with_name("genai_export.py")
NAMES = ("llama", "qwen3", "qwen3.5", "phi3", "gemma3", "gpt-oss", "lfm2", "whisper")
# These go in front of the packages of the environment that exports.py makes.
BUILDER_PACKAGES = (
    "onnx==1.24.0",
    "onnx-ir==1.2.0",
    "onnxruntime==1.32.0",
    "onnxruntime-genai==0.18.0",
    "transformers==5.27.1",
)
# The tokens that a sliding cache has room for: its window of 16, and a few more.
SLIDING_CAPACITY = 24


def folder(name: str, precision: str = "int4") -> Path:
    """Returns a folder that genai can load. `precision` is "int4", its default, or "fp32"."""
    made = cache.entry(f"families-{digest(SCRIPT.read_bytes(), BUILDER_PACKAGES)}", _convert_all)
    return made / (name if precision == "int4" else f"{name}-{precision}")


def _convert_all(target: Path) -> None:
    python = exports.python()

    def install(packages: Path) -> None:
        pip = [str(python), "-I", "-m", "pip", *PIP_INSTALL]
        subprocess.run([*pip, f"--target={packages}", *BUILDER_PACKAGES], check=True)

    settings = {
        "PYTHONPATH": str(cache.entry(f"genai-builder-{digest(BUILDER_PACKAGES)}", install)),
        # Otherwise genai loads the system's libstdc++, which may be too old for conda's PyTorch.
        "LD_LIBRARY_PATH": str(python.parent.parent / "lib"),
        "HF_HUB_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "ORTGENAI_DISABLE_TELEMETRY": "1",
    }
    # -P keeps the zoo's modules away from PyTorch's imports.
    subprocess.run([python, "-P", SCRIPT, target, *NAMES], check=True, env=os.environ | settings)


class Decoder:
    """Feeds one sequence to a folder's decoder, and carries its caches from run to run."""

    def __init__(self, folder: Path, open_session: Callable[[Path], Session]) -> None:
        config = json.loads((folder / "genai_config.json").read_text())["model"]
        path = folder / config["decoder"]["filename"]
        self._session = open_session(path)
        graph = onnx.load(path, load_external_data=False).graph
        self._inputs = {value.name: value.type.tensor_type for value in graph.input}
        self._outputs = [value.name for value in graph.output]
        sizes = {
            "batch_size": 1,
            "past_sequence_length": 0,
            "past_sliding_length": SLIDING_CAPACITY,
            "kv_cache_dim": config["decoder"]["head_size"],
        }
        self._start = {
            name: np.zeros([d.dim_value or sizes[d.dim_param] for d in tensor.shape.dim], "float32")
            for name, tensor in self._inputs.items()
            if name.startswith("past")
        }
        if "encoder" in config:
            self._start |= self._encode(folder / config["encoder"]["filename"], open_session)

    def logits(self, pieces: Iterable[Array]) -> Array:
        """Returns a row for each token of the pieces, each of which takes one run."""
        past, seen, rows = dict(self._start), 0, []
        id_type = onnx.helper.tensor_dtype_to_np_dtype(self._inputs["input_ids"].elem_type)
        for piece in pieces:
            positions = np.arange(seen, seen + len(piece))
            seen += len(piece)
            offered = {
                "input_ids": piece[None].astype(id_type),
                "attention_mask": np.ones((1, seen), np.int64),
                # Qwen3.5 has a position in time, and two in an image.
                "position_ids": np.tile(positions, (3, 1, 1)),
            }
            inputs = {name: offered[name] for name in offered if name in self._inputs}
            outputs = dict(zip(self._outputs, self._session.run(None, inputs | past), strict=True))
            rows.append(outputs["logits"][0])
            past |= self._as_past(outputs)
        return np.concatenate(rows)

    def _encode(self, path: Path, open_session: Callable[[Path], Session]) -> Tensors:
        audio = np.random.default_rng(0).standard_normal((1, 80, 3000), np.float32)
        names = [value.name for value in onnx.load(path, load_external_data=False).graph.output]
        outputs = open_session(path).run(None, {"audio_features": audio})
        return self._as_past(dict(zip(names, outputs, strict=True)))

    def _as_past(self, outputs: Tensors) -> Tensors:
        return {
            past: value
            for name, value in outputs.items()
            for prefix in ("past", "past_key_values")
            if (past := name.replace("present", prefix)) in self._inputs
        }
