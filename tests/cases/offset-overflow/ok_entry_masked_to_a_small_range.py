"""The mask keeps the table's entry below 100 and the launcher the pitch below 2^20, so their product fits."""

import torch
import triton
import triton.language as tl


@triton.jit
def pick_kernel(x_ptr, labels_ptr, out_ptr, pitch):
    label = tl.load(labels_ptr + tl.program_id(0)).to(tl.int32)
    tl.store(out_ptr + tl.program_id(0), tl.load(x_ptr + label * pitch, mask=(label >= 0) & (label < 100), other=0.0))


def pick(x: torch.Tensor, labels: torch.Tensor):
    _, pitch = x.shape
    assert pitch < 2**20
    out = x.new_empty(len(labels))
    pick_kernel[(len(labels),)](x.contiguous(), labels.contiguous(), out, pitch)
    return out
