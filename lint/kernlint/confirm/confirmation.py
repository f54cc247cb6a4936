"""The verdict on one finding: through the launcher where that can run, else from the kernel alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from kernlint.confirm.sandbox import JobFailed, Sandbox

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
            return _attempt(replay, "launcher", f"through `{replay['launcher']['name']}`", sandbox)
        except JobFailed as failure:
            aside = f", as the launcher did not run: {failure}"
    try:
        return _attempt(replay, "kernel", f"the kernel alone{aside}", sandbox)
    except JobFailed as failure:
        return Confirmation("skipped", f"the kernel did not run: {failure}")


def _attempt(replay: Mapping[str, Any], route: Route, how: str, sandbox: Sandbox) -> Confirmation:
    answer = sandbox.call(REPLAY_JOB, {"replay": replay, "route": route})
    # With guessed inputs, or on a device that is only played, a launcher may take a path of its own.
    if answer["outcome"] == "bypassed" or (answer["outcome"] == "refused" and _has_guesses(replay["launcher"])):
        raise JobFailed(answer["text"])
    return Confirmation(
        "confirmed" if answer["outcome"] == "seen" else "not-reproduced", f"{answer['text']} ({how})", route
    )


def _has_guesses(launcher: Mapping[str, Any]) -> bool:
    """A witness says nothing of floats, so each is a guess too."""
    return bool(launcher["guessed"]) or any(type(each) is float for each in launcher["arguments"].values())
