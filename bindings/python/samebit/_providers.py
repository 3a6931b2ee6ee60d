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
    # ONNX Runtime survives these two mistakes, so there are programs that make them.
    providers = [providers] if isinstance(providers, str) else providers
    if options and len(options) != len(providers):
        warnings.warn(
            f"there are {len(providers)} providers but {len(options)} provider_options",
            stacklevel=3,
        )
    for provider in providers:
        name = provider if isinstance(provider, str) else provider[0]
        if name not in get_available_providers():
            warnings.warn(
                f"provider {name!r} is not available, so the model runs on the CPU", stacklevel=3
            )
