"""Depthwise causal convolution along time that carries its history in a state, updated in place."""

import torch
import triton
import triton.language as tl

from kernels.arguments import check_indices, check_input, check_operand, check_writable

MIN_WIDTH = 2
MAX_WIDTH = 4
MAX_BLOCK_T = 2048
TILE = 2048
SHORT_TILE = 512
NUM_WARPS = 4


@triton.jit
def _deal(tile):
    """Deal a tile's columns into four tiles: columns 0, 4, 8, ... first, then 1, 5, 9, ... and so on."""
    even, odd = tl.split(tl.reshape(tile, (tile.shape[0], tile.shape[1] // 4, 2, 2)))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def _collect(first, second, third, fourth):
    """Undo `_deal`."""
    return tl.reshape(tl.join(tl.join(first, third), tl.join(second, fourth)), (first.shape[0], first.shape[1] * 4))


@triton.jit
def _load_tap(weight_rows, stride_wk, mask_d, TAP: tl.constexpr):
    return tl.load(weight_rows + tl.cast(TAP, tl.int64) * stride_wk, mask=mask_d, other=0.0).to(tl.float32)


@triton.jit
def _convolve(current, earlier, weight_rows, stride_wk, mask_d, WIDTH: tl.constexpr):
    """Convolve a tile, given the same tile from four steps earlier.

    A load shifted by one to three steps is misaligned and moves one element at a time. These two tiles load as
    vectors, and between them each thread already holds every step that its outputs need.
    """
    x0, x1, x2, x3 = _deal(current.to(tl.float32))
    _, back3, back2, back1 = _deal(earlier.to(tl.float32))
    acc = _collect(x0, x1, x2, x3) * _load_tap(weight_rows, stride_wk, mask_d, WIDTH - 1)
    acc += _collect(back1, x0, x1, x2) * _load_tap(weight_rows, stride_wk, mask_d, WIDTH - 2)
    if WIDTH >= 3:
        acc += _collect(back2, back1, x0, x1) * _load_tap(weight_rows, stride_wk, mask_d, WIDTH - 3)
    if WIDTH >= 4:
        acc += _collect(back3, back2, back1, x0) * _load_tap(weight_rows, stride_wk, mask_d, WIDTH - 4)
    return acc


@triton.jit
def _advance_state(state_rows, x_rows, state_len, seq_len, stride_st, stride_xt, mask_d, BLOCK_S: tl.constexpr):
    """Replace the state by the last `state_len` steps of the state followed by the input.

    Steps only move towards the front, so going front to back never overwrites one that a later block needs.
    """
    for start in range(0, state_len, BLOCK_S):
        offs_s = start + tl.arange(0, BLOCK_S).to(tl.int64)[None, :]
        mask = mask_d & (offs_s < state_len)
        source = offs_s + seq_len
        is_kept = source < state_len
        kept = tl.load(state_rows + source * stride_st, mask=mask & is_kept, other=0.0)
        fresh = tl.load(x_rows + (source - state_len) * stride_xt, mask=mask & (source >= state_len), other=0.0)
        # Every thread must have read the old state before any thread overwrites it.
        tl.debug_barrier()
        tl.store(state_rows + offs_s * stride_st, tl.where(is_kept, kept, fresh), mask=mask)


@triton.jit
def _causal_conv1d_kernel(
    x_ptr,
    state_ptr,
    weight_ptr,
    bias_ptr,
    indices_ptr,
    out_ptr,
    dim,
    seq_len,
    n_slots,
    state_len,
    dim_tiles,
    time_tiles,
    stride_xb,
    stride_xd,
    stride_xt,
    stride_sb,
    stride_sd,
    stride_st,
    stride_wd,
    stride_wk,
    WIDTH: tl.constexpr,
    SILU: tl.constexpr,
    BLOCK_D: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_S: tl.constexpr,
):
    pid = tl.program_id(0)
    tile_t = pid % time_tiles
    tile_d = pid // time_tiles % dim_tiles
    batch = (pid // time_tiles // dim_tiles).to(tl.int64)
    offs_d = tile_d.to(tl.int64) * BLOCK_D + tl.arange(0, BLOCK_D)[:, None]
    offs_t = tile_t.to(tl.int64) * BLOCK_T + tl.arange(0, BLOCK_T)[None, :]
    mask_d = offs_d < dim
    mask = mask_d & (offs_t < seq_len)

    x_rows = x_ptr + batch * stride_xb + offs_d * stride_xd
    offs_earlier = offs_t - 4
    current = tl.load(x_rows + offs_t * stride_xt, mask=mask, other=0.0)
    mask_earlier = mask_d & (offs_earlier >= 0) & (offs_earlier < seq_len)
    earlier = tl.load(x_rows + offs_earlier * stride_xt, mask=mask_earlier, other=0.0)

    # Only the first time tile looks back past the input, so it alone reads the state and it alone writes it.
    if tile_t == 0:
        slot = batch if indices_ptr is None else tl.load(indices_ptr + batch).to(tl.int64)
        if (slot >= 0) & (slot < n_slots):
            state_rows = state_ptr + slot * stride_sb + offs_d * stride_sd
            offs_history = state_len + offs_earlier
            mask_history = mask_d & (offs_history >= 0) & (offs_history < state_len)
            history = tl.load(state_rows + offs_history * stride_st, mask=mask_history, other=0.0)
            earlier = tl.where(offs_earlier < 0, history, earlier)
            _advance_state(state_rows, x_rows, state_len, seq_len, stride_st, stride_xt, mask_d, BLOCK_S)

    acc = _convolve(current, earlier, weight_ptr + offs_d * stride_wd, stride_wk, mask_d, WIDTH)
    if bias_ptr is not None:
        acc += tl.load(bias_ptr + offs_d, mask=mask_d, other=0.0).to(tl.float32)
    if SILU:
        acc *= tl.sigmoid(acc)
    tl.store(out_ptr + (batch * dim + offs_d) * seq_len + offs_t, acc.to(out_ptr.dtype.element_ty), mask=mask)


def causal_conv1d_update(
    x: torch.Tensor,
    state: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    silu: bool = False,
    state_indices: torch.Tensor | None = None,
    validate: bool = True,
) -> torch.Tensor:
    """Convolve `x` as the continuation of `state`, then shift `x` into `state`.

    Args:
        x: (batch, dim, time).
        state: (slots, dim, state length), oldest step first, at least `width - 1` steps long.
        weight: (dim, width), with a width from 2 to 4. The last tap meets the current step.
        bias: (dim,).
        silu: whether to apply SiLU to the result.
        state_indices: (batch,), a different slot for each sequence; without it, sequence `i` uses slot `i`.
            A negative index marks padding: that sequence starts from zeros and leaves the state alone.
        validate: whether to check the values in `state_indices`. That waits for the GPU, so turn it off in a
            CUDA graph.
    """
    _check_arguments(x, state, weight, bias, state_indices)
    if validate and state_indices is not None:
        _check_slots(state_indices, state.shape[0])
    batch, dim, seq_len = x.shape
    n_slots, _, state_len = state.shape
    out = x.new_empty(x.shape)
    if x.numel() == 0:
        return out

    block_t = min(max(triton.next_power_of_2(seq_len), MAX_WIDTH), MAX_BLOCK_T)
    block_d = max((SHORT_TILE if seq_len < 64 else TILE) // block_t, 1)
    dim_tiles = triton.cdiv(dim, block_d)
    time_tiles = triton.cdiv(seq_len, block_t)
    with torch.cuda.device_of(x):
        _causal_conv1d_kernel[(batch * dim_tiles * time_tiles,)](
            x,
            state,
            weight,
            None if bias is None else bias.contiguous(),
            None if state_indices is None else state_indices.contiguous(),
            out,
            dim,
            seq_len,
            n_slots,
            state_len,
            dim_tiles,
            time_tiles,
            *x.stride(),
            *state.stride(),
            *weight.stride(),
            WIDTH=weight.shape[1],
            SILU=silu,
            BLOCK_D=block_d,
            BLOCK_T=block_t,
            BLOCK_S=min(triton.next_power_of_2(state_len), block_t),
            num_warps=NUM_WARPS,
        )
    return out


def causal_conv1d_update_reference(
    x: torch.Tensor,
    state: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    silu: bool = False,
    state_indices: torch.Tensor | None = None,
) -> torch.Tensor:
    """Compute `causal_conv1d_update` with PyTorch."""
    dim, width = weight.shape
    state_len = state.shape[2]
    if state_indices is None:
        steps = torch.cat((state, x), dim=2)
        state.copy_(steps[:, :, -state_len:])
    else:
        is_live = state_indices >= 0
        history = torch.where(is_live[:, None, None], state[state_indices.clamp(min=0)], 0.0)
        steps = torch.cat((history, x), dim=2)
        state[state_indices[is_live]] = steps[is_live, :, -state_len:]
    out = torch.nn.functional.conv1d(steps[:, :, state_len - width + 1 :], weight[:, None, :], bias, groups=dim)
    return torch.nn.functional.silu(out) if silu else out


def _check_arguments(
    x: torch.Tensor,
    state: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    state_indices: torch.Tensor | None,
) -> None:
    check_input("x", x)
    if x.ndim != 3:
        raise ValueError(f"x must have shape (batch, dim, time), got {tuple(x.shape)}")
    batch, dim, _ = x.shape

    if weight.ndim != 2 or weight.shape[0] != dim:
        raise ValueError(f"weight must have shape ({dim}, width), got {tuple(weight.shape)}")
    width = weight.shape[1]
    if width < MIN_WIDTH or width > MAX_WIDTH:
        raise ValueError(f"weight must have a width from {MIN_WIDTH} to {MAX_WIDTH}, got {width}")
    check_operand("weight", weight, x)

    if state.ndim != 3 or state.shape[1] != dim:
        raise ValueError(f"state must have shape (slots, {dim}, state length), got {tuple(state.shape)}")
    if state.shape[2] < width - 1:
        raise ValueError(f"state must hold at least {width - 1} steps for width {width}, got {state.shape[2]}")
    check_operand("state", state, x)
    check_writable("state", state)

    if bias is not None:
        if bias.shape != (dim,):
            raise ValueError(f"bias must have shape ({dim},), got {tuple(bias.shape)}")
        check_operand("bias", bias, x)

    if state_indices is None:
        if state.shape[0] != batch:
            raise ValueError(f"state must have {batch} slots when there are no state_indices, got {state.shape[0]}")
    else:
        if state_indices.shape != (batch,):
            raise ValueError(f"state_indices must have shape ({batch},), got {tuple(state_indices.shape)}")
        check_indices("state_indices", state_indices, x)


def _check_slots(state_indices: torch.Tensor, n_slots: int) -> None:
    slots = state_indices[state_indices >= 0]
    if (slots >= n_slots).any():
        raise ValueError(f"state_indices names slot {int(slots.max())}, but state has {n_slots} slots")
    if slots.unique().numel() != slots.numel():
        raise ValueError("state_indices names a slot twice, so two sequences would write the same state")
