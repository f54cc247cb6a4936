"""The kernel is meant to write the field that follows the slice, in the same record."""

import triton
import triton.language as tl


@triton.jit
def record_kernel(x_ptr, records_ptr, stride, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * BLOCK + cols)
    tl.store(records_ptr + row * stride + cols, x)
    tl.store(records_ptr + row * stride + BLOCK, tl.max(x))


def record(x):
    rows, width = x.shape
    assert width == 64
    records = x.new_empty(rows, 65)
    values = records[:, :64]
    record_kernel[(rows,)](x.contiguous(), values, values.stride(0), 64)
    return records
