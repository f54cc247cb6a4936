"""Makes the tensors that launchers ask a GPU for: on the CPU, or with no memory if they are large."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from kernlint.confirm.child.causes import is_users

#: A tensor of more elements than this gets a shape and no memory: it reads as zeros, and writes to it are dropped.
MOST_REAL_ELEMENTS = 1 << 24
#: What a buffer from `torch.empty` holds until something writes it.
UNWRITTEN = 7
_SIZED = ("empty", "empty_strided", "zeros", "ones", "full", "rand", "randn", "randint", "arange", "eye", "linspace")
_FROM_TENSOR = ("empty", "zeros", "ones", "full")


def install() -> None:
    for name in (*_SIZED, *(f"{each}_like" for each in (*_FROM_TENSOR, "rand", "randn"))):
        setattr(torch, name, _allocating(getattr(torch, name), blank="empty" in name))
    for name in _FROM_TENSOR:
        setattr(torch.Tensor, f"new_{name}", _allocating(getattr(torch.Tensor, f"new_{name}"), blank=name == "empty"))
    for owner, name in ((torch, "tensor"), (torch, "as_tensor"), (torch, "randperm"), (torch.Tensor, "new_tensor")):
        setattr(owner, name, _on_cpu(getattr(owner, name)))
    torch.Tensor.to = _on_cpu(torch.Tensor.to)  # type: ignore[method-assign]


def _is_device(value: object) -> bool:
    return isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("cuda"))


def _on_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        if not is_users(sys._getframe(1).f_globals):
            return function(*args, **options)
        here = "meta" if args and isinstance(args[0], torch.Tensor) and args[0].is_meta else "cpu"
        options.pop("pin_memory", None)
        if "device" in options:
            options["device"] = here
        return function(*(here if _is_device(each) else each for each in args), **options)

    return wrapper


def _allocating(function: Callable[..., Any], *, blank: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        if not is_users(sys._getframe(1).f_globals) or "out" in options:
            return function(*args, **options)
        options.pop("pin_memory", None)
        shape = _shape_only(function, args, options)
        if shape is not None:
            return shape
        tensor = function(*args, **options | {"device": "cpu"})
        if blank:
            tensor.detach().fill_(UNWRITTEN)
        return tensor

    return wrapper


def _shape_only(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    """The tensor without memory, if it is too large to have any."""
    sizes = [size for each in (*args, options.get("size")) for size in _sizes_in(each)]
    bound = functools.reduce(lambda total, size: total * max(1, size), sizes, 1)
    if bound <= MOST_REAL_ELEMENTS:
        return None
    if function.__name__.endswith("_like") and args:  # On the meta device these import much of torch.
        return torch.empty(args[0].shape, dtype=options.get("dtype") or args[0].dtype, device="meta")
    tensor = function(*args, **options | {"device": "meta"})
    return tensor if tensor.numel() > MOST_REAL_ELEMENTS else None


def _sizes_in(value: object) -> list[int]:
    if isinstance(value, torch.Tensor):
        return [value.numel()]
    items = value if isinstance(value, tuple | list) else [value]
    return [each for each in items if isinstance(each, int)]
