"""One factor of a flat grid rounds down, so there are fewer programs than tiles."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill_kernel(out_ptr, rows, cols, GROUP: tl.constexpr, BLOCK: tl.constexpr):
    tile, down, across = tl.program_id(0), tl.cdiv(rows, BLOCK), tl.cdiv(cols, BLOCK)
    first = tile // (GROUP * across) * GROUP
    height, within = min(down - first, GROUP), tile % (GROUP * across)
    row = (first + within % height) * BLOCK + tl.arange(0, BLOCK)[:, None]
    col = within // height * BLOCK + tl.arange(0, BLOCK)[None, :]
    tl.store(out_ptr + row * cols + col, 1.0, mask=(row < rows) & (col < cols))


def ones(rows, cols):
    out = torch.empty(rows, cols, device="cuda")
    fill_kernel[(triton.cdiv(rows, 32) * (cols // 32),)](out, rows, cols, 4, 32)  # expect: grid-mismatch
    return out
