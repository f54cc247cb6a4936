"""The second size counts tokens in a batch of three dimensions, and is the width of a flat one."""

import torch
import triton
import triton.language as tl


@triton.jit
def _clear(x_ptr, width: tl.constexpr, BLOCK: tl.constexpr):
    start = x_ptr + tl.program_id(0).to(tl.int64) * width
    for first in range(0, width, BLOCK):
        cols = first + tl.arange(0, BLOCK)
        tl.store(start + cols, 0.0, mask=cols < width)


def clear(x):
    assert x.is_contiguous() and x.dtype == torch.float32
    if x.ndim == 3:
        batch, seq_len, last = x.shape
        rows = batch * seq_len
    elif x.ndim == 2:
        rows, last = x.shape
    else:
        raise ValueError("expected two or three dimensions")
    assert last % 2 == 0
    _clear[(2 * rows,)](x, last // 2, BLOCK=128)
