"""Random inputs in awkward layouts, and the tolerance to which results are compared."""

import math

import pytest
import torch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
LAYOUTS = ("contiguous", "reversed", "stepped", "window")

# The interpreter keeps bfloat16 as raw bits: it can convert them, but not multiply them.
DTYPES = (torch.float32, torch.float16, torch.bfloat16)
DOT_DTYPES = DTYPES if ON_GPU else DTYPES[:2]
TOLERANCE = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}

needs_large_gpu = pytest.mark.skipif(
    not ON_GPU or torch.cuda.get_device_properties(0).total_memory < 32 * 2**30,
    reason="tensors of over 2^31 elements need a GPU with 32 GiB",
)


def sample(*shape: int, dtype: torch.dtype = torch.float32, layout: str = "contiguous") -> torch.Tensor:
    """Return normally distributed values in one of `LAYOUTS`."""
    return arrange(torch.randn(shape, dtype=dtype, device=DEVICE), layout)


def arrange(values: torch.Tensor, layout: str) -> torch.Tensor:
    """Return the same values in one of `LAYOUTS`. The gaps hold NaN, or -1 for integers, so a stray read shows."""
    gap = math.nan if values.is_floating_point() else -1
    match layout:
        case "contiguous":
            return values
        case "reversed":
            order = list(reversed(range(values.ndim)))
            return values.permute(order).contiguous().permute(order)
        case "stepped":
            buffer = values.new_full([2 * size for size in values.shape], gap)
            return buffer[(slice(None, None, 2),) * values.ndim].copy_(values)
        case "window":
            buffer = values.new_full([size + 2 for size in values.shape], gap)
            return buffer[(slice(1, -1),) * values.ndim].copy_(values)
    raise ValueError(f"unknown layout {layout!r}")


def indices(values: list[int], layout: str = "contiguous", dtype: torch.dtype = torch.int32) -> torch.Tensor:
    return arrange(torch.tensor(values, dtype=dtype, device=DEVICE), layout)


def assert_matches(actual: torch.Tensor, expected: torch.Tensor) -> None:
    """Compare with a reference of any precision, to about two roundings of the actual type."""
    tolerance = TOLERANCE[actual.dtype]
    torch.testing.assert_close(actual.double(), expected.double(), rtol=tolerance, atol=tolerance)
