"""Residual add fused with layer norm over the last dimension."""

from typing import Literal

import torch
import triton
import triton.language as tl

from kernels.arguments import check_input, check_operand
from kernels.device import core_count

Mode = Literal["pre", "post"]

# Rows up to this size stay in registers and are read once. Wider ones are read twice, in blocks.
MAX_RESIDENT_BYTES = 65536
MIN_TILE = 2048
ELEMENTS_PER_WARP = 512
MAX_WARPS = 32
WIDE_BLOCK = 16384
WIDE_WARPS = 16


@triton.jit
def _load_sum(x_rows, residual_rows, offs_n, stride_xn, stride_rn, mask, EVICTION: tl.constexpr):
    """Add in float32, then round to the input's type: the norm is of the sum that the caller gets back."""
    x = tl.load(x_rows + offs_n * stride_xn, mask=mask, other=0.0, eviction_policy=EVICTION)
    residual = tl.load(residual_rows + offs_n * stride_rn, mask=mask, other=0.0, eviction_policy=EVICTION)
    return (x.to(tl.float32) + residual.to(tl.float32)).to(x.dtype)


@triton.jit
def _scale_and_shift(normed, weight_ptr, bias_ptr, offs_n, width):
    mask_n = offs_n < width
    if weight_ptr is not None:
        normed *= tl.load(weight_ptr + offs_n, mask=mask_n, other=0.0).to(tl.float32)
    if bias_ptr is not None:
        normed += tl.load(bias_ptr + offs_n, mask=mask_n, other=0.0).to(tl.float32)
    return normed


@triton.jit
def _resident_rows_kernel(
    x_ptr,
    residual_ptr,
    weight_ptr,
    bias_ptr,
    norm_ptr,
    sum_ptr,
    n_rows,
    width,
    eps,
    stride_xm,
    stride_xn,
    stride_rm,
    stride_rn,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    offs_m = tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    offs_n = tl.arange(0, BLOCK_N).to(tl.int64)[None, :]
    mask = (offs_m < n_rows) & (offs_n < width)
    offs_out = offs_m * width + offs_n

    x_rows = x_ptr + offs_m * stride_xm
    residual_rows = residual_ptr + offs_m * stride_rm
    total = _load_sum(x_rows, residual_rows, offs_n, stride_xn, stride_rn, mask, EVICTION="")
    if sum_ptr is not None:
        tl.store(sum_ptr + offs_out, total, mask=mask)

    values = total.to(tl.float32)
    mean = tl.sum(values, axis=1)[:, None] / width
    centred = tl.where(mask, values - mean, 0.0)
    variance = tl.sum(centred * centred, axis=1)[:, None] / width
    norm = _scale_and_shift(centred * tl.rsqrt(variance + eps), weight_ptr, bias_ptr, offs_n, width)
    tl.store(norm_ptr + offs_out, norm.to(norm_ptr.dtype.element_ty), mask=mask)


@triton.jit
def _wide_rows_kernel(
    x_ptr,
    residual_ptr,
    weight_ptr,
    bias_ptr,
    norm_ptr,
    sum_ptr,
    n_rows,
    width,
    eps,
    stride_xm,
    stride_xn,
    stride_rm,
    stride_rn,
    BLOCK_N: tl.constexpr,
):
    lanes = tl.arange(0, BLOCK_N).to(tl.int64)
    for task in range(tl.program_id(0), n_rows, tl.num_programs(0)):
        row = tl.cast(task, tl.int64)
        x_row = x_ptr + row * stride_xm
        residual_row = residual_ptr + row * stride_rm

        # Merging each block's mean and squared deviations avoids the cancellation in `E[x^2] - E[x]^2`.
        mean = 0.0
        squares = 0.0
        for start in range(0, width, BLOCK_N):
            offs_n = start + lanes
            mask = offs_n < width
            values = _load_sum(x_row, residual_row, offs_n, stride_xn, stride_rn, mask, "evict_last").to(tl.float32)
            count = tl.minimum(width - start, BLOCK_N).to(tl.float32)
            block_mean = tl.sum(values) / count
            centred = tl.where(mask, values - block_mean, 0.0)
            shift = block_mean - mean
            share = count / (start + count)
            squares += tl.sum(centred * centred) + shift * shift * share * start
            mean += shift * share
        inverse_deviation = tl.rsqrt(squares / width + eps)

        for start in range(0, width, BLOCK_N):
            offs_n = start + lanes
            mask = offs_n < width
            total = _load_sum(x_row, residual_row, offs_n, stride_xn, stride_rn, mask, "evict_first")
            if sum_ptr is not None:
                tl.store(sum_ptr + row * width + offs_n, total, mask=mask)
            normed = (total.to(tl.float32) - mean) * inverse_deviation
            norm = _scale_and_shift(normed, weight_ptr, bias_ptr, offs_n, width)
            tl.store(norm_ptr + row * width + offs_n, norm.to(norm_ptr.dtype.element_ty), mask=mask)


def add_layer_norm(
    x: torch.Tensor,
    residual: torch.Tensor,
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    *,
    eps: float = 1e-5,
    mode: Mode = "pre",
) -> tuple[torch.Tensor, torch.Tensor]:
    """Normalise `x + residual` over its last dimension, and return the norm with the next layer's residual.

    That residual is the sum in `"pre"` mode, and the norm itself (the same tensor) in `"post"` mode. The inputs may
    have any rank, width and strides; the results are contiguous.
    """
    _check_arguments(x, residual, weight, bias, eps, mode)
    norm = x.new_empty(x.shape)
    total = x.new_empty(x.shape) if mode == "pre" else None
    if x.numel() > 0:
        with torch.cuda.device_of(x):
            _launch(x, residual, weight, bias, norm, total, eps)
    return norm, (norm if total is None else total)


def add_layer_norm_reference(
    x: torch.Tensor,
    residual: torch.Tensor,
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    *,
    eps: float = 1e-5,
    mode: Mode = "pre",
) -> tuple[torch.Tensor, torch.Tensor]:
    """Compute `add_layer_norm` with PyTorch."""
    total = x + residual
    norm = torch.nn.functional.layer_norm(total, total.shape[-1:], weight, bias, eps)
    return norm, (total if mode == "pre" else norm)


def _launch(
    x: torch.Tensor,
    residual: torch.Tensor,
    weight: torch.Tensor | None,
    bias: torch.Tensor | None,
    norm: torch.Tensor,
    total: torch.Tensor | None,
    eps: float,
) -> None:
    width = x.shape[-1]
    # `reshape` returns a strided view when it can, so both strides of each input go to the kernel.
    x_rows = x.reshape(-1, width)
    residual_rows = residual.reshape(-1, width)
    n_rows = x_rows.shape[0]
    if weight is not None:
        weight = weight.contiguous()
    if bias is not None:
        bias = bias.contiguous()
    tensors = (x_rows, residual_rows, weight, bias, norm, total)
    strides = (*x_rows.stride(), *residual_rows.stride())

    if width * x.element_size() <= MAX_RESIDENT_BYTES:
        block_n = triton.next_power_of_2(width)
        block_m = max(MIN_TILE // block_n, 1)
        num_warps = min(block_m * block_n // ELEMENTS_PER_WARP, MAX_WARPS)
        _resident_rows_kernel[(triton.cdiv(n_rows, block_m),)](
            *tensors, n_rows, width, eps, *strides, BLOCK_M=block_m, BLOCK_N=block_n, num_warps=num_warps
        )
    else:
        # With one row in flight per core, and the eviction hints, the cache can serve each row's second read.
        programs = min(n_rows, core_count(x.device))
        _wide_rows_kernel[(programs,)](*tensors, n_rows, width, eps, *strides, BLOCK_N=WIDE_BLOCK, num_warps=WIDE_WARPS)


def _check_arguments(
    x: torch.Tensor,
    residual: torch.Tensor,
    weight: torch.Tensor | None,
    bias: torch.Tensor | None,
    eps: float,
    mode: Mode,
) -> None:
    check_input("x", x)
    if x.ndim == 0:
        raise ValueError("x must have a dimension to normalise, got a scalar")
    if residual.shape != x.shape:
        raise ValueError(f"residual must have the shape of x, {tuple(x.shape)}, got {tuple(residual.shape)}")
    check_operand("residual", residual, x)
    for name, vector in (("weight", weight), ("bias", bias)):
        if vector is not None:
            if vector.shape != (x.shape[-1],):
                raise ValueError(f"{name} must have shape ({x.shape[-1]},), got {tuple(vector.shape)}")
            check_operand(name, vector, x)
    if eps < 0:
        raise ValueError(f"eps must not be negative, got {eps}")
    if mode not in ("pre", "post"):
        raise ValueError(f"mode must be 'pre' or 'post', got {mode!r}")
