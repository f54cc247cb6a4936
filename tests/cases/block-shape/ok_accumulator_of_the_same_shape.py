"""The accumulator has the shape of the product."""

import triton
import triton.language as tl


@triton.jit
def outer_kernel(a_ptr, b_ptr, out_ptr, m, n, ROWS: tl.constexpr, COLS: tl.constexpr):
    rows, cols = tl.arange(0, ROWS), tl.arange(0, COLS)
    a = tl.load(a_ptr + rows, mask=rows < m, other=0.0)
    b = tl.load(b_ptr + cols, mask=cols < n, other=0.0)
    total = tl.zeros((ROWS, COLS), tl.float32)
    total += a[:, None] * b[None, :]
    tl.store(out_ptr, tl.sum(total))


def outer_sum(a, b):
    (m,), (n,), out = a.shape, b.shape, a.new_empty(1)
    outer_kernel[(1,)](a.contiguous(), b.contiguous(), out, m, n, triton.next_power_of_2(m), triton.next_power_of_2(n))
    return out
