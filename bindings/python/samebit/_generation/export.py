"""What the configuration files of an exported language model say, in genai's or optimum's way."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from samebit._errors import FileNotFound, InvalidArgument, IoFailed, MalformedFile, Unsupported

_OPTIMUM_FILES = ("model.onnx", "onnx/model.onnx")
_OPTIMUM_CACHES = {
    "past_key_values.%d.key": "present.%d.key",
    "past_key_values.%d.value": "present.%d.value",
}
_OPTIMUM_STATES = {"past_conv.%d": "present_conv.%d", "past_recurrent.%d": "present_recurrent.%d"}


@dataclass(frozen=True, kw_only=True)
class Export:
    model: Path
    context_length: int | None
    end_tokens: frozenset[int]
    key_heads: int | None
    head_size: int | None
    caches: Mapping[str, str]
    """The inputs that hold keys or values, with the outputs that replace them. %d is the layer."""
    states: Mapping[str, str]
    """The same for the states of convolutions and recurrences, whose size is fixed."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The model's own names for input_ids, logits and so on."""
    shares_buffers: bool = False
    """One buffer with spare rows may be both a cache's input and its output."""
    windows: Mapping[int, int] = field(default_factory=dict)
    """For each layer whose cache drops old tokens, how many it must keep."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError as error:
        raise MalformedFile(f"{str(path)!r} is not UTF-8") from error
    except OSError as error:
        raise IoFailed(f"cannot read {str(path)!r}: {error.strerror}") from error


def read_settings(path: Path) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if there is no such file."""
    try:
        settings = json.loads(read_text(path)) if path.exists() else {}
    except json.JSONDecodeError as error:
        raise MalformedFile(f"{str(path)!r} is not JSON: {error}") from error
    if not isinstance(settings, dict):
        raise MalformedFile(f"{str(path)!r} must hold a JSON object")
    return settings


def read_export(folder: Path, file: str | os.PathLike[str] | None) -> Export:
    if not folder.exists():
        raise FileNotFound(f"the folder {str(folder)!r} does not exist")
    if not folder.is_dir():
        raise InvalidArgument(f"{str(folder)!r} is a file; give the folder of the exported model")
    for name, read in ("genai_config.json", _read_genai), ("config.json", _read_optimum):
        if (path := folder / name).exists():
            settings = read_settings(path)
            try:
                return read(folder, settings, file)
            except KeyError as error:
                raise MalformedFile(f"{str(path)!r} lacks the entry {error}") from error
            except (TypeError, ValueError, AttributeError) as error:
                raise MalformedFile(f"{str(path)!r} has an entry of the wrong type") from error
    raise FileNotFound(
        f"{str(folder)!r} is not an exported language model: "
        "it has neither genai_config.json nor config.json"
    )


def _token_set(tokens: Any) -> frozenset[int]:
    return frozenset(map(int, [tokens] if isinstance(tokens, int) else tokens or []))


def _first_size(settings: Mapping[str, Any], *names: str) -> int | None:
    return next((int(settings[name]) for name in names if settings.get(name)), None)


def _read_genai(
    folder: Path, settings: dict[str, Any], file: str | os.PathLike[str] | None
) -> Export:
    model = settings["model"]
    decoder = model["decoder"]
    if "encoder" in model or "pipeline" in decoder:
        raise Unsupported(f"{str(folder)!r} has an encoder or a pipeline, and not a lone decoder")
    names = {**decoder.get("inputs", {}), **decoder.get("outputs", {})}

    def pairs(**defaults: str) -> dict[str, str]:
        return {
            str(names.get(f"past_{kind}_names", past)): str(
                names.get(f"present_{kind}_names", f"present.%d.{kind}")
            )
            for kind, past in defaults.items()
        }

    window = decoder.get("sliding_window", {})
    return Export(
        model=folder / (file or decoder["filename"]),
        context_length=_first_size(model, "context_length"),
        end_tokens=_token_set(model.get("eos_token_id")),
        key_heads=_first_size(decoder, "num_key_value_heads"),
        head_size=_first_size(decoder, "head_size"),
        caches=pairs(key="past_key_values.%d.key", value="past_key_values.%d.value"),
        states=pairs(conv="past.%d.conv", recurrent="past.%d.recurrent"),
        names={role: str(name) for role, name in names.items()},
        shares_buffers=bool(settings.get("search", {}).get("past_present_share_buffer")),
        windows={int(layer): int(window["window_size"]) for layer in window.get("layers", [])},
    )


def _find_model(folder: Path) -> Path:
    for name in _OPTIMUM_FILES:
        if (folder / name).exists():
            return folder / name
    others = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    choices = ", ".join(path.relative_to(folder).as_posix() for path in others)
    advice = f"give one of these as `file`: {choices}" if others else "export the model to ONNX"
    raise FileNotFound(f"{str(folder)!r} has no model.onnx; {advice}")


def _read_optimum(
    folder: Path, settings: dict[str, Any], file: str | os.PathLike[str] | None
) -> Export:
    if settings.get("is_encoder_decoder"):
        raise Unsupported(f"{str(folder)!r} has an encoder, and not a lone decoder")
    settings = settings | settings.get("text_config", {})
    end_tokens = read_settings(folder / "generation_config.json").get("eos_token_id")
    heads = _first_size(settings, "num_attention_heads", "n_head")
    width = _first_size(settings, "hidden_size", "n_embd")
    return Export(
        model=folder / file if file else _find_model(folder),
        context_length=_first_size(settings, "max_position_embeddings", "n_positions"),
        end_tokens=_token_set(settings.get("eos_token_id") if end_tokens is None else end_tokens),
        key_heads=_first_size(settings, "num_key_value_heads") or heads,
        head_size=_first_size(settings, "head_dim") or (width and heads and width // heads),
        caches=_OPTIMUM_CACHES,
        states=_OPTIMUM_STATES,
    )
