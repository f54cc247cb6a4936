"""The verdict on one finding: through the launcher where that can run, else from the kernel alone."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from kernlint.confirm.guesses import may_go_astray, other_guesses
from kernlint.confirm.sandbox import JobFailed, Sandbox, TimedOut

Status = Literal["confirmed", "not-reproduced", "skipped"]
Route = Literal["launcher", "kernel"]
STATUSES: tuple[Status, ...] = ("confirmed", "not-reproduced", "skipped")
#: The kinds of fault that a run can show.
OBSERVED = ("stray", "race", "repeat", "layout", "wrap", "unwritten")
REPLAY_JOB = "kernlint.confirm.child.replay:run"


@dataclass(frozen=True, slots=True)
class Confirmation:
    status: Status
    detail: str
    #: What was run to get the verdict. None when it is skipped.
    route: Route | None = None
    #: The replay that gave the verdict, which may have other guesses than the finding's.
    replay: Mapping[str, Any] | None = None


def confirm(replay: Mapping[str, Any] | None, sandbox: Sandbox) -> Confirmation:
    if replay is None:
        return Confirmation("skipped", "the finding has no input to run")
    if "obstacle" in replay:
        return Confirmation("skipped", replay["obstacle"])
    if replay["fault"]["kind"] not in OBSERVED or "parameter" not in replay["fault"]:
        return Confirmation("skipped", "a run on the CPU does not show this kind of fault")
    aside = ""
    if replay["launcher"]:
        try:
            return _through_launcher(replay, sandbox)
        except JobFailed as failure:
            aside = f", as the launcher did not run: {failure}"
    try:
        return _attempt(replay, "kernel", f"the kernel alone{aside}", sandbox)
    except JobFailed as failure:
        return Confirmation("skipped", f"the kernel did not run: {failure}")


def _through_launcher(replay: Mapping[str, Any], sandbox: Sandbox) -> Confirmation:
    """Where the first guesses fail, others may confirm the finding. They never refute it."""
    how = f"through `{replay['launcher']['name']}`"
    try:
        return _attempt(replay, "launcher", how, sandbox)
    except TimedOut:
        raise
    except JobFailed:
        with contextlib.suppress(TimedOut):
            for launcher in other_guesses(replay["launcher"]):
                if verdict := _if_confirmed({**replay, "launcher": launcher}, how, sandbox):
                    return verdict
        raise


def _if_confirmed(replay: Mapping[str, Any], how: str, sandbox: Sandbox) -> Confirmation | None:
    try:
        verdict = _attempt(replay, "launcher", how, sandbox)
    except TimedOut:
        raise
    except JobFailed:
        return None
    return verdict if verdict.status == "confirmed" else None


def _attempt(replay: Mapping[str, Any], route: Route, how: str, sandbox: Sandbox) -> Confirmation:
    answer = sandbox.call(REPLAY_JOB, {"replay": replay, "route": route})
    outcome, text = answer["outcome"], answer["text"]
    # With guessed inputs, or on a device that is only played, a launcher may take a path of its own.
    if outcome == "bypassed" or (outcome in ("refused", "diverged") and may_go_astray(replay["launcher"])):
        raise JobFailed(text)
    return Confirmation("confirmed" if outcome == "seen" else "not-reproduced", f"{text} ({how})", route, replay)
