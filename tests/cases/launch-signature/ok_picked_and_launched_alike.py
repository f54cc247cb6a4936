"""The same option picks the kernel and the launch, so each kernel gets its own arguments."""

import torch
import triton
import triton.language as tl


@triton.jit
def _ones(y_ptr):
    tl.store(y_ptr, 1.0)


@triton.jit
def _fill(y_ptr, value):
    tl.store(y_ptr, value)


def scalar(kind):
    y = torch.empty(1)
    if kind == "one":
        kernel = _ones
    elif kind == "unit":
        kernel = _ones
    else:
        kernel = _fill
    if kind == "one" or kind == "unit":
        kernel[(1,)](y)
    else:
        kernel[(1,)](y, 2.0)
    return y
