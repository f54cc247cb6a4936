"""The common functions of libdevice, which Triton's interpreter lacks."""

from __future__ import annotations

import importlib
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_semantic

_MODULES = ("triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice")
_SAME_NAME = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt floor ceil trunc rint fmod"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in f"{_SAME_NAME} abs hypot copysign isnan isinf signbit".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("pow", "fast_powf"), np.power),
    **dict.fromkeys(("div_rn", "div_rz", "fast_dividef"), np.divide),
    **dict.fromkeys(("finitef", "isfinited"), np.isfinite),
    "fast_expf": np.exp,
    "fast_logf": np.log,
    "fast_log2f": np.log2,
    "nearbyint": np.rint,
    "llrint": lambda x: np.rint(x).astype(np.int64),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rsqrt_rn": lambda x: 1 / np.sqrt(x),
    "rcp_rn": np.reciprocal,
    "sqrt_rn": np.sqrt,
    "add_rn": np.add,
    "sub_rn": np.subtract,
    "mul_rn": np.multiply,
    **dict.fromkeys(("fma", "fma_rn"), lambda x, y, z: x * y + z),
    "erf": np.vectorize(math.erf, otypes=[np.float32]),
}


def install() -> None:
    for module in _MODULES:
        members = vars(importlib.import_module(module))
        members.update({name: _absent(name) for name, each in members.items() if inspect.isfunction(each)})
        members.update({name: _lifted(each) for name, each in _FUNCTIONS.items()})


def _absent(name: str) -> Callable[..., Any]:
    def fail(*args: Any, **options: Any) -> Any:
        raise NotImplementedError(f"libdevice's `{name}` does not run on the CPU")

    return fail


def _lifted(function: Callable[..., Any]) -> Callable[..., Any]:
    def elementwise(*args: Any) -> Any:
        tensors = [interpreter_semantic.to_tensor(each).to(tl.float32) for each in args]
        data = np.asarray(function(*(each.handle.data for each in tensors)))
        dtype = {"b": tl.int1, "i": tl.int64}.get(data.dtype.kind, tl.float32)
        handle = TensorHandle(data.astype(np.float32) if dtype is tl.float32 else data, dtype)
        return tl.tensor(handle, tl.block_type(dtype, list(data.shape)) if any(t.shape for t in tensors) else dtype)

    return elementwise
