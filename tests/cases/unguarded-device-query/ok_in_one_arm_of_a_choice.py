"""The query is made only where there is a device."""

import torch
import triton
import triton.language as tl


SIZES = [64, 128] if torch.cuda.is_available() else []
WARPS = [torch.cuda.get_device_capability()[0] for size in SIZES]


@triton.jit
def clear_kernel(x_ptr):
    tl.store(x_ptr, 0.0)
