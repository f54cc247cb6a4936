"""`silu(gate) * up`, as in a transformer's feed-forward block."""

import triton
import triton.language as tl


@triton.jit
def swiglu_kernel(gate_ptr, up_ptr, out_ptr, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(gate_ptr + offs, mask=offs < n).to(tl.float32)
    up = tl.load(up_ptr + offs, mask=offs < n)
    silu = gate / (1 + tl.exp(-gate))
    tl.store(out_ptr + offs, silu * up)


def swiglu(gate, up):
    assert gate.shape == up.shape
    gate = gate.contiguous()
    out = gate.new_empty(gate.shape)
    n = gate.numel()
    swiglu_kernel[(triton.cdiv(n, 1024),)](gate, up, out, n, BLOCK=1024)
    return out
