import pytest
import torch
from sample_tensors import DTYPES, LAYOUTS, assert_matches, needs_large_gpu, sample

from kernels.silu import silu, silu_reference


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (1,), (5003,), (37, 129), (2, 3, 5, 7)], ids=str)
def test_matches_reference(shape: tuple[int, ...], dtype: torch.dtype) -> None:
    x = sample(*shape, dtype=dtype)
    result = silu(x)
    assert result.dtype == dtype
    assert_matches(result, silu_reference(x.double()))


@pytest.mark.parametrize("x_layout", LAYOUTS)
@pytest.mark.parametrize("out_layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(67, 45), (2, 4099), (3, 5, 7)], ids=str)
def test_strided_input_and_output(shape: tuple[int, ...], x_layout: str, out_layout: str) -> None:
    x = sample(*shape, layout=x_layout)
    out = sample(*shape, layout=out_layout)
    assert silu(x, out=out) is out
    assert_matches(out, silu_reference(x))


def test_leaves_the_rest_of_the_output_buffer_alone() -> None:
    x, buffer = sample(9, 13), sample(12, 30)
    expected = buffer.clone()
    expected[1:10, 2:28:2] = silu_reference(x)
    silu(x, out=buffer[1:10, 2:28:2])
    assert_matches(buffer, expected)


def test_expanded_input() -> None:
    x = sample(1, 33).expand(70, 33)
    assert_matches(silu(x), silu_reference(x))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_in_place(layout: str) -> None:
    x = sample(4, 9, 70, layout=layout)
    expected = silu_reference(x)
    silu(x, out=x)
    assert_matches(x, expected)


def test_output_that_overlaps_the_input() -> None:
    buffer = sample(20000)
    expected = silu_reference(buffer[:-5])
    assert_matches(silu(buffer[:-5], out=buffer[5:]), expected)


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
def test_large_magnitudes_stay_finite() -> None:
    x = sample(4, dtype=torch.float16).copy_(torch.tensor([-60000.0, -100.0, 100.0, 60000.0]))
    assert silu(x).tolist() == [0.0, 0.0, 100.0, 60000.0]


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 3)], ids=str)
def test_empty_input(shape: tuple[int, ...]) -> None:
    assert silu(sample(*shape)).shape == shape


def test_bad_arguments() -> None:
    x = sample(4, 6)
    with pytest.raises(ValueError, match=r"x must be float16, bfloat16 or float32, got torch\.int32"):
        silu(x.int())
    with pytest.raises(ValueError, match=r"out must have the shape of x, \(4, 6\), got \(6, 4\)"):
        silu(x, out=sample(6, 4))
    with pytest.raises(ValueError, match="out must have the input's dtype"):
        silu(x, out=x.half())
    with pytest.raises(ValueError, match="out must be on the input's device"):
        silu(x, out=x.to("meta"))
    with pytest.raises(ValueError, match="out is written, so it cannot be an expanded view"):
        silu(x, out=sample(1, 6).expand(4, 6))


def test_cpu_tensor_without_the_interpreter(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(ValueError, match="x is on cpu: move it to a GPU, or set TRITON_INTERPRET=1"):
        silu(torch.ones(3))


@needs_large_gpu
def test_over_2_31_elements() -> None:
    x = sample(2**31 + 4112, dtype=torch.bfloat16)
    for part, result in zip(x.split(2**27), silu(x).split(2**27), strict=True):
        assert_matches(result, silu_reference(part.float()))


@needs_large_gpu
def test_strides_that_reach_past_2_31() -> None:
    buffer = sample(2**15 + 8, 2**16, dtype=torch.bfloat16)
    for x in (buffer[:, :40], buffer[:, :40].T):
        expected = silu_reference(x.float())
        assert_matches(silu(x, out=x), expected)
