"""The op is plumbing behind a function that makes its input contiguous."""

import torch
import triton
import triton.language as tl


@triton.jit
def copy_kernel(x_ptr, y_ptr):
    tl.store(y_ptr + tl.program_id(0), tl.load(x_ptr + tl.program_id(0)))


@torch.library.custom_op("demo::copy", mutates_args=())
def _copy(x):
    y = x.new_empty(x.shape)
    copy_kernel[(x.numel(),)](x, y)
    return y


def copy(x):
    return torch.ops.demo.copy(x.contiguous())
