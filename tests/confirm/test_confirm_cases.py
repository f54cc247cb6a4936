"""The witnesses of the marked cases reproduce."""

from __future__ import annotations

import json

import pytest
from confirm_harness import CASES, copy_case, findings_in

from kernlint.confirm.confirmation import confirm

RULES = (
    "unmasked-load",
    "unmasked-store",
    "incomplete-mask",
    "redundant-store",
    "write-race",
    "assumes-contiguous",
    "grid-mismatch",
    "uninitialized-output",
    "offset-overflow",
)
#: These have no launcher, or one that needs an instance, another vendor's device or a choice of dimensions.
KERNEL_ALONE = (
    "bug_bare_kernel",
    "bug_pedantic_module_weight",
    "bug_pedantic_one_models_width",
    "bug_add_norm",
    "bug_rows_before_a_chosen_dimension",
    "bug_rows_counted_in_a_loop",
)


@pytest.mark.parametrize("rule", RULES)
def test_each_witness_of_a_rules_cases_is_confirmed(rule, tmp_path, replayer):
    for case in sorted(CASES.glob(f"{rule}/bug_*")):
        root = copy_case(f"{rule}/{case.stem}", tmp_path)
        findings = findings_in(root, rule) or findings_in(root, rule, pedantic=True)
        assert findings, case.stem
        for finding in findings:
            assert json.loads(json.dumps(finding.witness.replay, allow_nan=False)) == finding.witness.replay
            verdict = confirm(finding.witness.replay, replayer)
            assert verdict.status == "confirmed", f"{case.stem}: {verdict.detail}"
            assert verdict.route == "launcher" or case.stem in KERNEL_ALONE, f"{case.stem}: {verdict.detail}"


@pytest.mark.parametrize(
    "name", ["bug_add_norm", "bug_add_norm_half_fixed", "bug_conv_state_update", "bug_paged_gather"]
)
def test_the_founding_bugs_are_confirmed(name, tmp_path, replayer):
    findings = findings_in(copy_case(f"founding/{name}", tmp_path), *RULES)
    assert {confirm(each.witness.replay, replayer).status for each in findings} == {"confirmed"}
