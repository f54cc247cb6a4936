"""The list is built at import time whichever sizes the machine gets."""

import torch
import triton
import triton.language as tl


SIZES = [64, 128] if torch.cuda.is_available() else [32]
WARPS = [torch.cuda.get_device_capability()[0] for size in SIZES]  # expect: unguarded-device-query


@triton.jit
def clear_kernel(x_ptr):
    tl.store(x_ptr, 0.0)
