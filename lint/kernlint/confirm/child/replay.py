"""The job that runs one replay, and says whether the fault that it names was among those seen."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from kernlint.confirm.child.causes import Obstacle, cause_of, is_refusal
from kernlint.confirm.child.coverage import execute_and_cover
from kernlint.confirm.child.definitions import undecorated
from kernlint.confirm.child.entry import call_launcher
from kernlint.confirm.child.execution import execute
from kernlint.confirm.child.launching import Launch, intercepted
from kernlint.confirm.child.layouts import execute_and_compare
from kernlint.confirm.child.observer import Place, Sighting
from kernlint.confirm.child.values import Builder

_ABSENT = {
    "stray": "the access stayed inside `{}`",
    "race": "no two programs raced to store to `{}` there",
    "repeat": "no two programs stored the same value to `{}` there",
    "layout": "making `{}` contiguous changed nothing",
    "wrap": "no offset into `{}` wrapped",
    "unwritten": "no element of `{}` was left unwritten",
}


class _Seen(BaseException):
    """Ends the run at the fault. The user's `except Exception` does not catch it."""


def run(request: Mapping[str, Any]) -> dict[str, str]:
    """The outcome is "seen" or "absent". A launcher may also have "refused", "bypassed" the launch, or "diverged".

    It diverged if the fault is absent from a launch with other numbers than the witness's.

    With `anywhere` the fault counts on any line of the kernel, so that an edit which only moves it does not hide it.
    """
    watch = _Watch(request["replay"], anywhere=request.get("anywhere", False))
    try:
        (watch.run_launcher if request["route"] == "launcher" else watch.run_kernel)()
    except (_Seen, Exception) as error:
        if watch.seen is None and (watch.in_kernel or not is_refusal(error)):
            raise
        if watch.seen is None and not watch.launches:
            return {"outcome": "refused", "text": f"the input is refused: {cause_of(error)}"}
    if watch.seen:
        assumed = " by the kernel's own bounds" if watch.fault.get("size_assumed") else ""
        return {"outcome": "seen", "text": watch.seen.text + assumed}
    if not watch.launches:
        return {"outcome": "bypassed", "text": "it returned without this launch"}
    if watch.doubt:
        raise Obstacle(watch.doubt)
    text = _ABSENT[watch.fault["kind"]].format(watch.fault["parameter"])
    return {"outcome": "diverged" if watch.aside else "absent", "text": text + watch.aside}


class _Watch:
    def __init__(self, replay: Mapping[str, Any], *, anywhere: bool) -> None:
        self.replay, self.fault, self.anywhere = replay, replay["fault"], anywhere
        self.seen: Sighting | None = None
        self.launches = 0
        self.in_kernel = False
        self.doubt = self.aside = ""
        #: Whether the fault belongs to one line that launches the kernel, and not to a line within it.
        self._of_launch = self.fault["kind"] in ("layout", "unwritten")

    def run_launcher(self) -> None:
        builder, launcher = Builder(for_kernel=False), self.replay["launcher"]
        with intercepted(self._launched, self.replay["arguments"]):
            call_launcher(launcher, builder.arguments(launcher["arguments"]), builder)

    def run_kernel(self) -> None:
        function = undecorated(self.replay["kernel"])
        bound = inspect.signature(function).bind(**Builder(for_kernel=True).arguments(self.replay["arguments"]))
        bound.apply_defaults()
        self._observe(Launch(function, bound.arguments, tuple(self.replay["grid"])))

    def _launched(self, launch: Launch) -> None:
        code, kernel = launch.function.__code__, self.replay["kernel"]
        stack = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe()))
        is_ours = (code.co_filename, code.co_name) == (kernel["path"], kernel["name"])
        if is_ours and (not self._of_launch or any(map(self._is_at_fault, stack))):
            self._observe(launch)
        else:
            self.in_kernel = True
            execute(launch, lambda sighting: None)
            self.in_kernel = False

    def _observe(self, launch: Launch) -> None:
        if self.fault["parameter"] not in launch.arguments:
            raise Obstacle(f"the kernel has no parameter `{self.fault['parameter']}`")
        self.launches += 1
        wanted = {name: each for name, each in self.replay["arguments"].items() if type(each) is int}
        for name, value in launch.arguments.items():
            if type(value) is int and wanted.get(name, value) != value:
                self.aside = self.aside or f", with {name}={value} where the witness has {wanted[name]}"
        self.in_kernel = True
        kind = self.fault["kind"]
        if kind == "layout":
            observer = execute_and_compare(launch, self._judge)
        elif kind == "unwritten":
            observer = execute_and_cover(launch, self._judge, self.fault)
        else:
            observer = execute(launch, self._judge, tuple(self.replay["program"]), huge=kind == "wrap")
        self.in_kernel = False
        self.doubt = self.doubt or observer.doubt

    def _judge(self, sighting: Sighting) -> None:
        fault = self.fault
        if (sighting.kind, sighting.parameter) != (fault["kind"], fault["parameter"]):
            return
        is_same = sighting.writes == fault["writes"] and sighting.before == fault.get("before", sighting.before)
        if self._of_launch or (is_same and self._is_at_fault(sighting.place)):
            self.seen = sighting
            raise _Seen

    def _is_at_fault(self, place: Place | None) -> bool:
        at = self.fault.get("at")
        return self.anywhere or bool(place and place[0] == at["path"] and at["line"] <= place[1] <= at["end_line"])
