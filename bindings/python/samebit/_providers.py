"""ONNX Runtime's execution providers, as far as callers see them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from samebit import _native
from samebit._errors import Error, InvalidArgument, InvalidRequest

ProviderOptions = Mapping[Any, Any]
Provider = str | tuple[str, ProviderOptions]

CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"


def get_available_providers() -> list[str]:
    return [CUDA_PROVIDER, CPU_PROVIDER] if "cuda" in _native.backends() else [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CUDA_PROVIDER, CPU_PROVIDER]


def get_device() -> str:
    return "GPU" if "cuda" in _native.backends() else "CPU"


def check_device(device_type: str) -> None:
    if device_type != "cpu":
        raise InvalidRequest(f"samebit needs values on the device 'cpu', not on {device_type!r}")


def _whole_number(options: ProviderOptions, key: str, bound: int) -> int:
    text = str(options.get(key, 0))
    if not text.isdecimal() or int(text) >= bound:
        raise InvalidArgument(f"{key} must be a whole number below {bound}, not {text!r}")
    return int(text)


def choose_gpu(
    providers: Sequence[Provider] | None, options: Sequence[ProviderOptions] | None
) -> dict[str, int] | None:
    """The settings of the CUDA provider, if it is the first of these that can be used.

    Warns, on behalf of the caller's caller, of each provider that cannot.
    """
    # ONNX Runtime survives these two mistakes, so there are programs that make them.
    providers = [providers] if isinstance(providers, str) else providers or []
    if options and providers and len(options) != len(providers):
        warnings.warn(
            f"there are {len(providers)} providers but {len(options)} provider_options",
            stacklevel=3,
        )
    usable: list[dict[str, int] | None] = []
    for place, provider in enumerate(providers):
        listed = options[place] if options and place < len(options) else {}
        name, given = (provider, listed) if isinstance(provider, str) else provider
        if name == CUDA_PROVIDER:
            gpu = {
                "device_id": _whole_number(given, "device_id", 2**31),
                "gpu_mem_limit": _whole_number(given, "gpu_mem_limit", 2**64),
            }
            try:
                _native.expect_gpu(gpu["device_id"])
                usable.append(gpu)
            except Error as error:
                warnings.warn(f"provider {name!r} is not available: {error}", stacklevel=3)
        elif name == CPU_PROVIDER:
            usable.append(None)
        else:
            warnings.warn(f"provider {name!r} is not available, and is left out", stacklevel=3)
    return usable[0] if usable else None
