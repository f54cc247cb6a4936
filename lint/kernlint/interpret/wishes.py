"""What a launch needs in order to compile and start. A witness meets as much of it as its fault allows."""

from __future__ import annotations

from collections.abc import Iterator

from kernlint.interpret.values import Unknown
from kernlint.symbolic import dtypes
from kernlint.symbolic.arithmetic import is_power_of_two
from kernlint.symbolic.logic import Cond, all_of, at_most, less
from kernlint.symbolic.rewrite import unmarked
from kernlint.symbolic.terms import ZERO, Kind, const, product
from kernlint.trace import Body

_MOST_PROGRAMS = (2**31 - 1, 65_535, 65_535)
_MOST_LANES = 2**20


def wishes_of(body: Body) -> Iterator[Cond]:
    for extent, most in zip(body.grid or (), _MOST_PROGRAMS, strict=False):
        yield at_most(extent, const(most))
    for axes, path in dict.fromkeys((access.axes, _uniform(access.path)) for access in body.accesses):
        extents = [unmarked(axis.extent) for axis in axes if axis]
        legal = all_of(less(ZERO, extent) & is_power_of_two(extent) for extent in extents)
        yield ~path | (legal & at_most(product(extents), const(_MOST_LANES)))
    for access in body.accesses:
        value = access.argument.value
        if type(value) is Unknown and None in value.facets:
            yield ~_uniform(access.path) | ~body.settle(value.facets[None])
        if (dtype := access.tensor.dtype).vars:  # One that merely must not be float32 would otherwise be bool.
            yield at_most(dtypes.FLOAT16, dtype) & at_most(dtype, dtypes.FLOAT32)


def _uniform(path: Cond) -> Cond:
    """When the compiler gets to a place."""
    return unmarked(all_of(each for each in path.conjuncts if not each.kinds & Kind.DEVICE))
