"""Each timing run moves the window on by one."""

import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=w) for w in (1, 2)], key=[])
@triton.jit
def shift_kernel(state_ptr):
    at = tl.program_id(0) * 16 + tl.arange(0, 8)
    tl.store(state_ptr + at, tl.load(state_ptr + at + 1))  # expect: autotune-side-effect


def shift(state):
    assert state.is_contiguous()
    shift_kernel[(state.numel() // 16,)](state)
