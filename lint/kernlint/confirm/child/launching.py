"""Hands each launch to a handler in place of running it, with the autotune config that the witness names."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import triton
from triton.runtime.autotuner import Autotuner
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction

Program = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Launch:
    #: The Python function under `triton.jit`.
    function: Any
    arguments: Mapping[str, Any]
    grid: Program


@dataclass(frozen=True, slots=True)
class _Interception:
    handler: Callable[[Launch], None]
    preferred: Mapping[str, Any]


_interceptions: list[_Interception] = []


@contextlib.contextmanager
def intercepted(handler: Callable[[Launch], None], preferred: Mapping[str, Any]) -> Iterator[None]:
    """Of an autotuned kernel's configs, the one runs that agrees most with `preferred`."""
    _interceptions.append(_Interception(handler, preferred))
    try:
        yield
    finally:
        _interceptions.pop()


def install() -> None:
    InterpretedFunction.run = _run
    Autotuner.run = _run_one_config
    strict = Autotuner.__init__

    def lenient(self: Any, function: Any, names: Any, configs: Any, key: Any, *args: Any, **options: Any) -> None:
        """Only since Triton 3.9 is a key that names no parameter an error."""
        strict(self, function, names, configs, [each for each in key if each in names], *args, **options)

    Autotuner.__init__ = lenient
    # A wrapper around a kernel may dig down to its `JITFunction`, and read the parameters there.
    triton.JITFunction = triton.runtime.JITFunction = InterpretedFunction
    InterpretedFunction.__getattr__ = _as_if_compiled
    triton.set_allocator(lambda size, alignment, stream: None)


def _as_if_compiled(self: Any, name: str) -> Any:
    if name not in ("params", "signature", "constexprs", "src", "cache_key"):
        raise AttributeError(name)
    return getattr(JITFunction(self.fn), name)


def _run(self: Any, *args: Any, grid: Any, warmup: bool, **keywords: Any) -> None:
    if warmup:
        return
    bound = inspect.signature(self.fn).bind(*args, **{k: v for k, v in keywords.items() if k in self.arg_names})
    bound.apply_defaults()
    extents = grid(keywords | bound.arguments) if callable(grid) else grid
    _interceptions[-1].handler(Launch(self.fn, dict(bound.arguments), (*map(int, extents), 1, 1, 1)[:3]))


def _run_one_config(self: Any, *args: Any, **keywords: Any) -> None:
    preferred = _interceptions[-1].preferred
    self.nargs = dict(zip(self.arg_names, args, strict=False))
    may_prune = self.early_config_prune and len(self.configs) > 1
    configs = self.early_config_prune(self.configs, self.nargs, **keywords) if may_prune else self.configs
    config = max(configs, key=lambda each: sum(preferred.get(name) == value for name, value in each.kwargs.items()))
    self.best_config = config
    if config.pre_hook:
        config.pre_hook({**self.nargs, **keywords, **config.all_kwargs()})
    self.fn.run(*args, **config.all_kwargs() | keywords)
