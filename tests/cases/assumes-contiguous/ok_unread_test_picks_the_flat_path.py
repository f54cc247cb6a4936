"""The flat path is taken only if another package says that the view has no gaps."""

import torch
import triton
import triton.language as tl
from layouts import is_packed


@triton.jit
def _clear(x_ptr, width, row_stride, BLOCK: tl.constexpr):
    cols = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x_ptr + tl.program_id(1).to(tl.int64) * row_stride + cols, 0.0, mask=cols < width)


def cleared(like, keep):
    rows, padded = like.shape
    assert 0 < keep < padded and rows < 1024
    x = torch.empty(rows, padded, device=like.device)[:, :keep]
    if is_packed(x):
        rows, width, row_stride = 1, x.numel(), x.numel()
    else:
        width, row_stride = keep, x.stride(0)
    _clear[(triton.cdiv(width, 256), rows)](x, width, row_stride, BLOCK=256)
    return x
