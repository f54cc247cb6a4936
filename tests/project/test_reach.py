"""Which files are reviewed for a given one."""

import pytest
from engine_harness import program, write_project

from kernlint.project.reach import anchors_for, is_anchor, may_define_kernel


def test_a_file_leads_to_the_launchers_that_it_bears_on(tmp_path):
    files = {
        "device.py": program("@triton.jit\ndef kernel(p):\n    pass\n"),
        "host.py": "from device import kernel\nfrom sizes import block\ndef run(x):\n    kernel[(block(),)](x)\n",
        "sizes.py": "def block():\n    return 4\n",
        "model.py": "from host import run\ndef layer(x):\n    return run(x)\n",
        "apart.py": "def other():\n    pass\n",
    }
    project = write_project(tmp_path, files)
    leading = [name for name in files if tmp_path / "host.py" in anchors_for(project, tmp_path / name)]
    assert leading == ["device.py", "host.py", "sizes.py", "model.py"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from triton import jit as device\n@device\ndef kernel(p):\n    tl.store(p, 0)\n", True),
        ("from .shim import device, lang\n@device()\ndef kernel(p, N: lang.constexpr):\n    pass\n", True),
        ("from .shim import gluon\n@gluon.jit\ndef kernel(p):\n    pass\n", True),
        ("import triton\nkernel = triton.jit(body)\n", True),
        ("import triton\ndef kernel(p):\n    tl.program_id(0)\nkernel = triton.jit(kernel)\n", True),
        ("import triton\ndef make():\n    @triton.jit\n    def kernel(p):\n        pass\n", True),
        ("import triton\n@cache\ndef host():\n    'Like @triton.jit, with tl.constexpr.'\n", False),
        ("import numba\n@numba.jit\ndef host(x):\n    pass\n", False),
    ],
    ids=["alias", "shim", "gluon", "called", "called later", "factory", "prose", "another language"],
)
def test_code_that_may_define_a_kernel_is_picked(tmp_path, text, expected):
    project, path = write_project(tmp_path, {"ops.py": text}), tmp_path / "ops.py"
    assert (is_anchor(project, path) and may_define_kernel(project.source(path).chunks[1])) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def run(x):\n    ops.scale[(1,)](x)\n", True),
        ("def run(x):\n    ops.scale[(1,)](  # all rows\n        x)\n", True),
        ("def run():\n    ops.idle[(1,)]()\n", True),
        ('def run(x):\n    """See the\n    [paper](scaling.pdf)."""\n', False),
        ("# [paper](scaling.pdf)\n", False),
        ("sizes = list[int]()\n", False),
    ],
    ids=["launch", "launch with a comment", "no arguments", "link in a docstring", "link in a comment", "generic"],
)
def test_a_file_that_may_launch_a_kernel_is_picked(tmp_path, text, expected):
    assert is_anchor(write_project(tmp_path, {"ops.py": text}), tmp_path / "ops.py") is expected
