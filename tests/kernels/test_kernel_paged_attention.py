import math
from typing import Any

import pytest
import torch
from sample_tensors import DEVICE, DOT_DTYPES, LAYOUTS, arrange, assert_matches, indices, needs_large_gpu, sample

from kernels.paged_attention import Addressing, paged_attention, paged_attention_reference

MODES = ("lane", "page")


def problem(
    lengths: list[int],
    *,
    q_heads: int = 6,
    kv_heads: int = 2,
    head_dim: int = 24,
    page_size: int = 16,
    dtype: torch.dtype = torch.float32,
) -> dict[str, Any]:
    """Scatter sequences over shuffled pages. Unused slots hold NaN, and unused table entries an impossible page."""
    width = math.ceil(max(lengths) / page_size) + 1
    n_pages = len(lengths) * width
    table = torch.randperm(n_pages, dtype=torch.int32, device=DEVICE).reshape(len(lengths), width)
    k_pool, v_pool = torch.full((2, n_pages, page_size, kv_heads, head_dim), math.nan, dtype=dtype, device=DEVICE)
    for pages, length in zip(table, lengths, strict=True):
        positions = torch.arange(length, device=DEVICE)
        for pool in (k_pool, v_pool):
            pool[pages[positions // page_size], positions % page_size] = sample(length, kv_heads, head_dim, dtype=dtype)
        pages[math.ceil(length / page_size) :] = 2**30
    q = sample(len(lengths), q_heads, head_dim, dtype=dtype)
    return {"q": q, "k_pool": k_pool, "v_pool": v_pool, "page_table": table, "lengths": indices(lengths)}


def check(arguments: dict[str, Any], **options: Any) -> None:
    result = paged_attention(**arguments, **options)
    assert result.dtype == arguments["q"].dtype
    assert_matches(result, paged_attention_reference(**arguments))


@pytest.mark.parametrize("dtype", DOT_DTYPES, ids=str)
@pytest.mark.parametrize("addressing", MODES)
def test_ragged_lengths(addressing: Addressing, dtype: torch.dtype) -> None:
    check(problem([150, 0, 1, 32], dtype=dtype), addressing=addressing, splits=2)


@pytest.mark.parametrize("splits", [None, 1, 3, 9])
@pytest.mark.parametrize("addressing", MODES)
def test_splits(addressing: Addressing, splits: int | None) -> None:
    check(problem([300], q_heads=2, kv_heads=1, head_dim=64, page_size=48), addressing=addressing, splits=splits)


@pytest.mark.parametrize("page_size", [1, 7, 256])
def test_page_sizes(page_size: int) -> None:
    check(problem([290, 13], page_size=page_size), splits=2)


@pytest.mark.parametrize(("q_heads", "kv_heads", "head_dim"), [(3, 3, 1), (2, 1, 80), (70, 1, 256)])
def test_head_shapes(q_heads: int, kv_heads: int, head_dim: int) -> None:
    check(problem([41], q_heads=q_heads, kv_heads=kv_heads, head_dim=head_dim))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@pytest.mark.parametrize("addressing", MODES)
def test_strided_inputs(addressing: Addressing, layout: str) -> None:
    arguments = problem([37, 20])
    # The values keep another layout than the keys, so that one pool's strides cannot serve for both.
    strided = {name: tensor if name == "v_pool" else arrange(tensor, layout) for name, tensor in arguments.items()}
    check(strided, addressing=addressing, splits=1)


def test_int64_tables_and_a_scale_that_would_overflow_exp() -> None:
    arguments = problem([150], dtype=torch.float16)
    arguments |= {"page_table": arguments["page_table"].long(), "lengths": arguments["lengths"].long(), "scale": 12.0}
    check(arguments, splits=2)


def test_unvalidated_length_stops_at_the_end_of_the_table() -> None:
    arguments = problem([32])
    overlong = arguments | {"page_table": arguments["page_table"][:, :2], "lengths": indices([40])}
    assert_matches(paged_attention(**overlong, validate=False), paged_attention_reference(**arguments))


def test_empty_batch() -> None:
    arguments = problem([5])
    arguments |= {name: arguments[name][:0] for name in ("q", "page_table", "lengths")}
    assert paged_attention(**arguments).shape == (0, 6, 24)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q": sample(6, 24)}, r"q must have shape \(batch, query heads, head dim\)"),
        ({"q": sample(1, 6, 257)}, "the head dim must be from 1 to 256, got 257"),
        ({"q": sample(1, 5, 24)}, "the 5 query heads must be a positive multiple of the 2 KV heads"),
        ({"q": sample(1, 6, 24).half()}, "k_pool must have the input's dtype"),
        ({"k_pool": sample(3, 7, 2, 32)}, r"k_pool must have shape \(pages, page size, KV heads, 24\)"),
        ({"v_pool": sample(2, 7, 2, 24)}, "v_pool must have the shape of k_pool"),
        ({"page_table": indices([0, 1])}, r"page_table must have shape \(1, pages per sequence\)"),
        ({"page_table": sample(1, 3)}, "page_table must be int32 or int64"),
        ({"page_table": indices([0, 3, 1])[None]}, "page_table names page 3, but the pools have 3 pages"),
        ({"page_table": indices([-1, 0, 1])[None]}, "page_table names page -1"),
        ({"lengths": indices([4, 4])}, r"lengths must have shape \(1,\)"),
        ({"lengths": indices([22])}, "lengths must be from 0 to 21, the keys that page_table covers, got 22"),
        ({"lengths": indices([-1])}, "lengths must be from 0 to 21"),
        ({"splits": 0}, "splits must be from 1 to"),
        ({"addressing": "row"}, "addressing must be 'lane', 'page' or None, got 'row'"),
        ({"addressing": "page"}, "needs a page size that is a multiple of 16, got 7"),
    ],
)
def test_bad_arguments(change: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        paged_attention(**problem([10], page_size=7) | change)


@needs_large_gpu
@pytest.mark.parametrize("addressing", MODES)
def test_pool_over_2_31_elements(addressing: Addressing) -> None:
    n_pages = 2**15 + 64
    k_pool, v_pool = sample(2, n_pages, 64, 8, 128, dtype=torch.bfloat16)
    table = indices(list(reversed(range(n_pages - 128, n_pages)))).reshape(2, 64)
    arguments = {"k_pool": k_pool, "v_pool": v_pool, "page_table": table, "lengths": indices([4090, 77])}
    # Large queries peak the softmax, so that the outputs stand well above the tolerance.
    check(arguments | {"q": 4 * sample(2, 64, 128, dtype=torch.bfloat16)}, addressing=addressing)


@needs_large_gpu
def test_page_that_spans_over_2_31_elements() -> None:
    pool = sample(128, 2**17 + 2**12, 1, 128, dtype=torch.bfloat16).transpose(0, 1)
    arguments = {"k_pool": pool, "v_pool": pool, "page_table": indices([5, 2**17])[None], "lengths": indices([256])}
    arguments["q"] = 4 * sample(1, 64, 128, dtype=torch.bfloat16)
    check(arguments)
    with pytest.raises(ValueError, match=r"each page to span fewer than 2\^31 elements"):
        paged_attention(**arguments, addressing="page")
