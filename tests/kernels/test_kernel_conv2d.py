from typing import Any

import pytest
import torch
from sample_tensors import DOT_DTYPES, LAYOUTS, assert_matches, needs_large_gpu, sample

from kernels.conv2d import as_descriptor_operand, conv2d, conv2d_reference


def channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


def filters(*shape: int, dtype: torch.dtype = torch.float16, layout: str = "contiguous") -> torch.Tensor:
    """Return weights scaled so that the outputs have unit variance."""
    weight = sample(*shape, dtype=dtype, layout=layout)
    return weight.mul_(weight[0].numel() ** -0.5)


def check(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, padding: int | tuple[int, int]) -> None:
    result = conv2d(x, weight, bias, padding=padding)
    expected = conv2d_reference(x.double(), weight.double(), None if bias is None else bias.double(), padding=padding)
    assert result.dtype == x.dtype
    assert result.stride(1) == 1
    assert_matches(result, expected)


@pytest.mark.parametrize("dtype", DOT_DTYPES, ids=str)
@pytest.mark.parametrize(
    ("x_shape", "weight_shape", "padding"),
    [
        ((2, 16, 19, 21), (24, 16, 3, 3), 1),
        ((1, 67, 7, 5), (13, 67, 2, 3), (0, 2)),
        ((3, 72, 5, 6), (264, 72, 1, 1), 0),
        ((1, 3, 2, 1), (1, 3, 4, 3), (3, 1)),
    ],
    ids=["same-size", "odd-channels", "several-channel-tiles", "kernel-larger-than-image"],
)
def test_matches_reference(
    x_shape: tuple[int, ...], weight_shape: tuple[int, ...], padding: int | tuple[int, int], dtype: torch.dtype
) -> None:
    x, weight = channels_last(sample(*x_shape, dtype=dtype)), channels_last(filters(*weight_shape, dtype=dtype))
    check(x, weight, sample(weight_shape[0], dtype=dtype), padding)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_inputs(layout: str) -> None:
    x, bias = sample(2, 8, 6, 7, dtype=torch.float16, layout=layout), sample(10, dtype=torch.float16, layout=layout)
    check(x, filters(10, 8, 3, 3, layout=layout), bias, 1)


def test_padding_of_a_cropped_view_is_zeros() -> None:
    crop = channels_last(sample(2, 24, 9, 9, dtype=torch.float16))[:, 8:19, 1:-1, 2:-2]
    pixels = crop.permute(0, 2, 3, 1)
    assert as_descriptor_operand(pixels) is pixels
    check(crop, filters(8, 11, 3, 3), None, 1)


@pytest.mark.parametrize(
    "pixels",
    [
        sample(2, 5, 5, 67, dtype=torch.float16),
        sample(2, 5, 5, 16, dtype=torch.float16)[..., 1:9],
        sample(2, 5, 5, 16, dtype=torch.float16)[..., ::2],
        sample(1, 5, 5, 16, dtype=torch.float16).expand(2, 5, 5, 16),
    ],
    ids=["pitch", "base", "inner-stride", "expanded"],
)
def test_copies_what_a_descriptor_cannot_address(pixels: torch.Tensor) -> None:
    pitched = as_descriptor_operand(pixels)
    assert pitched is not pixels
    assert torch.equal(pitched, pixels)
    assert as_descriptor_operand(pitched) is pitched
    check(pixels.permute(0, 3, 1, 2), filters(8, pixels.shape[3], 2, 2), None, 0)


def test_empty_batch() -> None:
    assert conv2d(sample(0, 8, 5, 5), sample(4, 8, 3, 3)).shape == (0, 4, 3, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": sample(8, 5, 5)}, r"x must have shape \(batch, channels, height, width\)"),
        ({"x": sample(1, 8, 0, 5)}, "x may be empty only in its batch dimension"),
        ({"weight": sample(4, 7, 3, 3)}, r"weight must have shape \(out channels, 8, height, width\)"),
        ({"weight": sample(0, 8, 3, 3)}, "weight must not be empty"),
        ({"weight": sample(4, 8, 3, 3).half()}, "weight must have the input's dtype"),
        ({"weight": sample(4, 8, 6, 3)}, "the 6 x 3 kernel is larger than the padded 5 x 5 image"),
        ({"bias": sample(8)}, r"bias must have shape \(4,\)"),
        ({"padding": (1, -1)}, "padding must not be negative"),
    ],
)
def test_bad_arguments(change: dict[str, Any], message: str) -> None:
    arguments: dict[str, Any] = {"x": sample(1, 8, 5, 5), "weight": sample(4, 8, 3, 3)}
    with pytest.raises(ValueError, match=message):
        conv2d(**arguments | change)


@needs_large_gpu
def test_over_2_31_elements() -> None:
    x = sample(2050, 64, 64, 256, dtype=torch.bfloat16).permute(0, 3, 1, 2)
    weight, bias = filters(256, 256, 3, 3, dtype=torch.bfloat16), sample(256, dtype=torch.bfloat16)
    result = conv2d(x, weight, bias, padding=1)
    for images in (slice(2), slice(-3, None)):
        assert_matches(result[images], conv2d_reference(x[images].double(), weight.double(), bias.double(), padding=1))
