from ops import copy


def step(x):
    return copy(x.contiguous())
