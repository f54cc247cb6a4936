from collections.abc import Iterator

from kernlint.analysis.examples import Example
from kernlint.contracts.candidate import Candidate
from kernlint.contracts.evidence import Evidence
from kernlint.finding import Fix
from kernlint.rule import replacing, rule
from kernlint.trace.launch import Launch
from kernlint_rules.numerics.sigmoids import sigmoids


@rule(
    "manual-sigmoid",
    group="numerics",
    subject="kernel",
    spelled=r"(?s)^(?=.*(?i:exp)\w*\s*\()(?=.*[^/]/[^/])(?=.*(\b1\.?0*\s*\+|\+=?\s*1\b))",
)
def manual_sigmoid(launch: Launch) -> Iterator[Candidate]:
    """A sigmoid is written out by hand.

    ## Why it is bad
    `1 / (1 + exp(-x))` and `x / (1 + exp(-x))` are a matter of style, and get a note: `tl.sigmoid` gives the same bits
    in the same time, and says what is meant. `exp(x) / (1 + exp(x))` gets a warning, as it is NaN from x = 88.72.

    ## Example
    ```python
    @triton.jit
    def silu(x):
        return x / (1 + tl.exp(-x))
    ```

    ## Use instead
    ```python
    @triton.jit
    def silu(x):
        return x * tl.sigmoid(x)
    ```

    ## Not reported
    The safe forms in Gluon, which has no `sigmoid`.
    Spellings that choose their own instructions (`div_rn`, `fdiv`, `exp2`, libdevice), the two-branch stable form,
    softplus, and host code.

    ## Fix
    Safe. It calls `tl.sigmoid`, under the file's own name for `tl`. There is none when the formula is spread over
    temporaries, holds a comment, or has a name in place of the 1 in its divisor.
    """
    for sigmoid in sigmoids(launch):
        node, rewritten = sigmoid.node, sigmoid.rewritten
        fix = Fix(True, (replacing(node, rewritten),)) if rewritten else None
        advice = f"use `{rewritten}`" if rewritten and len(rewritten) < 60 else "use `tl.sigmoid`"
        if launch.body.is_gluon:
            fix, advice = None, "write it as `1 / (1 + exp(-x))`"
        if sigmoid.overflows:
            example = Example("x=89 gives infinity over infinity", values={"x": 89})
            message = "this form of sigmoid is NaN above 88.7"
            yield Candidate(node, message, Evidence.HAZARD, example=example, help=advice, fix=fix)
        elif not launch.body.is_gluon:
            yield Candidate(node, "sigmoid is written out by hand", Evidence.STYLE, help=advice, fix=fix)
