"""SiLU, `x * sigmoid(x)`, on tensors of any shape and layout."""

import torch
import triton
import triton.language as tl

from kernels.arguments import check_input, check_operand, check_writable

TILE = 2048
NUM_WARPS = 4


@triton.jit
def _silu_kernel(
    x_ptr,
    out_ptr,
    n_rows,
    n_cols,
    col_tiles,
    stride_xm,
    stride_xn,
    stride_om,
    stride_on,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    pid = tl.program_id(0)
    offs_m = (pid // col_tiles).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    offs_n = (pid % col_tiles).to(tl.int64) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    mask = (offs_m < n_rows) & (offs_n < n_cols)

    x = tl.load(x_ptr + offs_m * stride_xm + offs_n * stride_xn, mask=mask, other=0.0).to(tl.float32)
    y = x * tl.sigmoid(x)
    tl.store(out_ptr + offs_m * stride_om + offs_n * stride_on, y.to(out_ptr.dtype.element_ty), mask=mask)


def silu(x: torch.Tensor, *, out: torch.Tensor | None = None) -> torch.Tensor:
    """Return `x * sigmoid(x)`, computed in float32 and rounded once.

    `out` receives the result if given. It may have any strides, and may be `x` or another view of the same memory.
    """
    check_input("x", x)
    if out is None:
        out = x.new_empty(x.shape)
    else:
        if out.shape != x.shape:
            raise ValueError(f"out must have the shape of x, {tuple(x.shape)}, got {tuple(out.shape)}")
        check_operand("out", out, x)
        check_writable("out", out)
        if _may_clobber(out, x):
            x = x.clone()
    if x.numel() == 0:
        return out

    # Two contiguous tensors are one long row, whatever their shape, so only the last tile is partial.
    n_cols = x.numel() if x.is_contiguous() and out.is_contiguous() else x.shape[-1]
    x_rows = x.reshape(-1, n_cols)
    out_rows = out.reshape(-1, n_cols)
    n_rows = x_rows.shape[0]
    block_n = min(triton.next_power_of_2(n_cols), TILE)
    block_m = TILE // block_n
    col_tiles = triton.cdiv(n_cols, block_n)
    with torch.cuda.device_of(x):
        _silu_kernel[(triton.cdiv(n_rows, block_m) * col_tiles,)](
            x_rows,
            out_rows,
            n_rows,
            n_cols,
            col_tiles,
            *x_rows.stride(),
            *out_rows.stride(),
            BLOCK_M=block_m,
            BLOCK_N=block_n,
            num_warps=NUM_WARPS,
        )
    # Where the leading dimensions of `out` do not merge, `reshape` made a copy, and the copy holds the result.
    if out_rows.data_ptr() != out.data_ptr():
        out.copy_(out_rows.reshape(out.shape))
    return out


def silu_reference(x: torch.Tensor) -> torch.Tensor:
    """Compute `silu` with PyTorch."""
    return torch.nn.functional.silu(x)


def _may_clobber(out: torch.Tensor, x: torch.Tensor) -> bool:
    """Tell whether one program's store to `out` could land on an element of `x` that another has yet to load."""
    same_storage = out.untyped_storage().data_ptr() == x.untyped_storage().data_ptr()
    same_elements = out.data_ptr() == x.data_ptr() and out.stride() == x.stride()
    return same_storage and not same_elements
