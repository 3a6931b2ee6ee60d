"""A model's tokenizer and chat template, on the optional packages tokenizers and jinja2."""

import importlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from samebit._errors import FileNotFound, InvalidArgument, MalformedFile, Unsupported
from samebit._generation.export import read_settings, read_text

Message = Mapping[str, Any]


def _optional_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Unsupported(
            f"text needs the package {name.partition('.')[0]}: install samebit with its extra, "
            "as in `pip install '.[text]'`, or work with lists of tokens"
        ) from error


def _refuse_messages(reason: str) -> NoReturn:
    raise InvalidArgument(f"the chat template refuses these messages: {reason}")


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML, which models were not trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._settings = read_settings(folder / "tokenizer_config.json")
        path = folder / "tokenizer.json"
        if not path.exists():
            raise FileNotFound(f"{str(folder)!r} has no tokenizer.json, so it can take only tokens")
        library, description = _optional_module("tokenizers"), read_text(path)
        try:
            tokenizer = library.Tokenizer.from_str(description)
            if hasattr(tokenizer, "compile"):
                tokenizer.padding = tokenizer.truncation = None
                tokenizer = tokenizer.compile()
            else:  # Before release 1.0, which needs Python 3.11.
                tokenizer.no_padding()
                tokenizer.no_truncation()
        except Exception as error:
            raise MalformedFile(f"{str(path)!r} is not a tokenizer: {error}") from error
        self._tokenizer = tokenizer

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InvalidArgument(f"the text is not valid Unicode: {error}") from error
        return list(self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)

    def decode(self, tokens: Sequence[int], *, skip_special_tokens: bool = True) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=skip_special_tokens))

    def encode_chat(self, messages: Sequence[Message], **variables: object) -> list[int]:
        """The conversation, up to the assistant's turn. `variables` go to the template."""
        special_tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in self._settings.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        template = self._template
        try:
            text = template.render(
                special_tokens | {"messages": messages, "add_generation_prompt": True} | variables
            )
        except (_optional_module("jinja2").TemplateError, TypeError) as error:
            _refuse_messages(str(error))
        return self.encode(text, add_special_tokens=False)

    @cached_property
    def _template(self) -> Any:
        path = self._folder / "chat_template.jinja"
        source = read_text(path) if path.exists() else self._settings.get("chat_template")
        if isinstance(source, list):
            named = (entry for entry in source if isinstance(entry, dict))
            source = {entry.get("name"): entry.get("template") for entry in named}.get("default")
        if not isinstance(source, str):
            raise InvalidArgument(f"{str(self._folder)!r} has no chat template; give it plain text")
        # Templates get no clock, so that a prompt is the same on every day.
        environment = _optional_module("jinja2.sandbox").ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals["raise_exception"] = _refuse_messages
        try:
            return environment.from_string(source)
        except _optional_module("jinja2").TemplateError as error:
            raise MalformedFile(
                f"cannot read the chat template of {str(self._folder)!r}: {error}"
            ) from error
