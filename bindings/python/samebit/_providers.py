"""ONNX Runtime's execution providers, as far as callers see them. Only the CPU's is available."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from samebit._errors import InvalidArgument

ProviderOptions = Mapping[Any, Any]
Provider = str | tuple[str, ProviderOptions]

CPU_PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return get_available_providers()


def get_device() -> str:
    return "CPU"


def check_device(device_type: str) -> None:
    if device_type != "cpu":
        raise InvalidArgument(f"samebit needs values on the device 'cpu', not on {device_type!r}")


def check_providers(
    providers: Sequence[Provider] | None, options: Sequence[ProviderOptions] | None
) -> None:
    """Warns, on behalf of the caller's caller, of each provider that is not available."""
    if providers is None:
        return
    if isinstance(providers, str):
        raise InvalidArgument(f"providers must be a list, such as [{providers!r}]")
    if options and len(options) != len(providers):
        raise InvalidArgument(
            f"there are {len(providers)} providers but {len(options)} provider_options"
        )
    for provider in providers:
        name = provider if isinstance(provider, str) else provider[0]
        if name not in get_available_providers():
            warnings.warn(
                f"provider {name!r} is not available, so the model runs on the CPU", stacklevel=3
            )
