"""The list has at most two items, so no third program shares the second one."""

import torch
import triton
import triton.language as tl


@triton.jit
def _mark(a_ptr, b_ptr):
    which = tl.program_id(0)
    if which == 0:
        tl.store(a_ptr, which)
    else:
        tl.store(b_ptr, which)


def mark(wants_a, wants_b):
    a = torch.zeros(1) if wants_a else None
    b = torch.zeros(1) if wants_b else None
    given = [each for each in (a, b) if each is not None]
    spare = torch.zeros(1)
    _mark[(len(given),)](torch.zeros(1), spare)
    return given, spare
