"""A gate has one number for each token and head, far fewer than the tensors that it gates."""

import triton
import triton.language as tl


@triton.jit
def first_kernel(gate_ptr, starts_ptr, out_ptr, H: tl.constexpr):
    start = tl.load(starts_ptr + tl.program_id(0)).to(tl.int32)
    tl.atomic_add(out_ptr, tl.load(gate_ptr + start * H))


def first(gate, starts):
    out = gate.new_zeros(1)
    first_kernel[(starts.numel(),)](gate.contiguous(), starts.contiguous(), out, gate.shape[1])
    return out
