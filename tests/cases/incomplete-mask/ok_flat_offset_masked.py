"""The extra lanes read into the next row, and the mask keeps them inside the tensor."""

import torch
import triton
import triton.language as tl


@triton.jit
def _last_rows(x_ptr, y_ptr, rows, cols, BLOCK: tl.constexpr):
    col = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float32)
    for row in range(rows - 1, -1, -1):
        at = row * cols + col
        total += tl.load(x_ptr + at, mask=at < rows * cols, other=0.0)
    tl.store(y_ptr + col, total, mask=col < cols)


def column_sums(x):
    x = x.contiguous()
    rows, cols = x.shape
    y = torch.empty(cols)
    _last_rows[(triton.cdiv(cols, 64),)](x, y, rows, cols, 64)
    return y
