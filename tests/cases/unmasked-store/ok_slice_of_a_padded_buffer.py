"""The kernel fills the whole buffer, through a slice that starts where it does."""

import torch
import triton
import triton.language as tl


@triton.jit
def _clear(table_ptr, BLOCK: tl.constexpr):
    tl.store(table_ptr + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), -1)


def empty_table(x):
    rows, cols = x.shape
    padded = torch.empty((rows, triton.cdiv(cols, 64) * 64), dtype=torch.int32)
    table = padded[:, :cols]
    _clear[(rows * triton.cdiv(cols, 64),)](table, 64)
    return table
