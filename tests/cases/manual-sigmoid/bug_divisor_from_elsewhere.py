"""The sum gets to the division through a helper or a tuple, or adds a named 1."""

import triton
import triton.language as tl


@triton.jit
def same(x):
    return x


@triton.jit
def through_a_helper(x):
    return 1 / same(1 + tl.exp(-x))  # expect: manual-sigmoid


@triton.jit
def through_a_tuple(x):
    pair = (1 + tl.exp(-x), x)
    return 1 / pair[0]  # expect: manual-sigmoid


@triton.jit
def with_a_named_one(x):
    one = 1.0
    return x + 1, 1 / (one + tl.exp(-x))  # expect: manual-sigmoid
