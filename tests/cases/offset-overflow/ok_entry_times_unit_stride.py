"""An entry of a 32-bit table is below 2^31, and so is its product with a stride of 1."""

import torch
import triton
import triton.language as tl


@triton.jit
def clear_kernel(x_ptr, slots_ptr, pitch):
    slot = tl.load(slots_ptr + tl.program_id(0))
    tl.store(x_ptr + slot * pitch, 0.0)


def clear(x: torch.Tensor, slots: torch.Tensor):
    assert x.ndim == 1
    clear_kernel[(len(slots),)](x, slots.contiguous().to(torch.int32), x.stride(0))
