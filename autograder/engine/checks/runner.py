"""Runs an assignment's hidden checks for one student after another, each from the same state."""

import contextlib
import math
import os
import shutil
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...course.assignment import Assignment
from ...errors import GraderFault
from ...messages import BREAKDOWNS
from ...storage import write_files
from .collected import Collected
from .session import Replanned, Session
from .settings import Settings
from .state import listing, modules_under
from .trace import Changes, Failed, Outcome, Precedent, Trace

_Result = TypeVar("_Result")
_Judged = dict[str, tuple[Outcome, str]]
_MANNERS = (Precedent, partial(Precedent, changes=True), partial(Precedent, plain=True))  # in the order tried


class Checks:
    def __init__(self, assignment: Assignment, root: Path, settings: Settings, collected: Collected) -> None:
        self._assignment, self._root, self._collected = assignment, root, collected
        self._settings = settings  # as they were before the checks were loaded
        self.items, self.modules, self.problem = collected.items, collected.modules, collected.problem
        self._precedents: dict[str, Precedent] = {}
        self._twin: Checks | None = None
        self._finished = threading.Event()
        self._unpacked: list[object] = []

    @classmethod
    def open(cls, assignment: Assignment, folder: Path, use: Callable[["Checks"], None]) -> None:
        """Unpack the assignment under `folder`, call `use` once, and forget all that the checks imported."""

        def lend(collected: Collected) -> None:
            checks = cls(assignment, root, settings, collected)
            try:
                use(checks)
            finally:
                checks._finished.set()
                if checks._twin:
                    checks._twins_thread.join(60)

        with tempfile.TemporaryDirectory(dir=folder) as unpacked:
            hidden = _unpack(assignment, root := Path(unpacked))
            path, settings = sys.path[:], Settings.now()
            sys.path[:0] = [str(hidden), unpacked]
            os.chdir(hidden.parent)
            try:
                Collected(assignment, root, lend).start()
            finally:
                os.chdir(folder)
                sys.path[:] = path
                settings.restore()
                _forget_modules(root)

    def with_other_inputs(self) -> "Checks":
        """The same checks under a seed that says nothing about the course's, with fixtures of their own.

        A thread waits in their pytest's run loop until we are done.
        """
        if not self._twin:
            other = replace(self._assignment, seed=2 if self._assignment.seed == 1 else 1)
            ready = threading.Event()

            def wait(collected: Collected) -> None:
                self._twin = Checks(other, self._root, self._settings, collected)
                self._twin._precedents = self._precedents
                ready.set()
                self._finished.wait()

            self._twins_thread = threading.Thread(
                target=Collected(other, self._root, wait).start, daemon=True
            )
            self._twins_thread.start()
            ready.wait(60)
        if not self._twin:
            raise GraderFault("the checks could not be loaded a second time")
        return self._twin

    def _pristine(self, act: Callable[[Collected], _Result]) -> _Result:
        """Checks that an earlier run has changed are loaded afresh, as in a new pytest process."""
        if not self._collected.state.is_spoiled():
            return act(self._collected)
        results: list[_Result] = []

        def use(collected: Collected) -> None:
            if collected.problem or collected.items != self.items:
                raise GraderFault(collected.problem or "the checks differ each time that they are loaded")
            results.append(act(collected))

        if listing(folder := self._root / self._assignment.folder) != self._unpacked:
            shutil.rmtree(folder)
            _unpack(self._assignment, self._root)
            self._unpacked = listing(folder)
        os.chdir(folder)
        self._settings.restore()
        kept = modules_under(self._root)
        _forget_modules(self._root)
        try:
            Collected(self._assignment, self._root, use).start()
        finally:
            _forget_modules(self._root)
            sys.modules.update(kept)
        return results[0]

    def learn(self, session: Session, only: Collection[str]) -> dict[str, Outcome]:
        """Run the model answer until it fails a check, and note the first manner in which it passes each."""
        manners = Counter[str]()
        first_failures: dict[str, Outcome | GraderFault] = {}

        def attempt(collected: Collected) -> dict[str, Outcome]:
            outcomes = {}
            for name in self._names(only):
                self._precedents[name] = precedent = _MANNERS[manners[name]]()
                try:
                    result: Outcome | GraderFault = collected.run(
                        session, name, Trace(False, precedent, learning=True)
                    )
                except GraderFault as fault:
                    result = fault
                if isinstance(result, Outcome) and not result.failure:
                    outcomes[name] = result
                    continue
                first, manners[name] = first_failures.setdefault(name, result), manners[name] + 1
                if manners[name] < len(_MANNERS) and not _broke_down(result):
                    session.execution.close()  # the next manner must not meet what this one left behind
                    raise Replanned
                if isinstance(first, GraderFault):
                    raise first
                return outcomes | {name: first}
            return outcomes

        return _replanning(lambda: self._pristine(attempt))

    def run(self, session: Session, only: Collection[str], measuring: bool = False) -> dict[str, Outcome]:
        """Run the checks named in `only`. Raises GraderFault if one of them breaks."""

        def in_full() -> dict[str, Outcome]:
            """A check is run again only after them all, so that no other meets its side effects twice."""
            attempt = partial(self._judge_all, session, self._names(only), measuring, {})
            while (judged := self._pristine(attempt)) is None:
                session.execution.close()
            return {name: self._settled(session, name, *found) for name, found in judged.items()}

        return _replanning(in_full)

    def _judge_all(
        self, session: Session, names: list[str], measuring: bool, fatal: _Judged, collected: Collected
    ) -> _Judged | None:
        """None if a check ended the process, and a later one so missed what earlier ones had done there.

        `fatal` gathers such checks, which are not run again.
        """
        judged, begun, lost, missed = {}, False, False, False
        for name in names:
            judged[name] = fatal.get(name) or self._judge(collected, session, name, measuring)
            if name in fatal:
                continue
            if judged[name][0].failure and not session.execution.process:
                fatal[name], lost = judged[name], begun
            else:
                begun, missed = True, lost
        return None if missed else judged

    def _names(self, only: Collection[str]) -> list[str]:
        return [item.id for item in self.items if item.id in only]

    def _judge(
        self, collected: Collected, session: Session, name: str, measuring: bool
    ) -> tuple[Outcome, str]:
        """The outcome, and the answer that changed an argument where the model changes none."""
        precedent = self._precedents.get(name) or Precedent()
        # CPU time varies, so a narrow miss of a budget must be repeated, each time with nothing cached.
        for _ in range(3):
            outcome = collected.run(session, name, now := Trace(measuring, precedent))
            if not (outcome.failure and outcome.failure.message.details.get("narrowly")):
                break
            session.execution.close()
        return session.execution.traced(outcome), "" if precedent.mutates else now.changed

    def _settled(self, session: Session, name: str, outcome: Outcome, changed: str) -> Outcome:
        """A check that passed without seeing the student's change to an argument may forbid that change.

        One that only works out what it expects from the argument fails on seeing the change too, but passes
        once the result is also that of the changed argument.
        """

        def fails(changes: Changes) -> bool:
            now = Trace(precedent=self._precedents[name], changes=changes)
            try:
                failure = self._pristine(lambda collected: collected.run(session, name, now)).failure
            except GraderFault:
                return False
            return bool(failure and failure.message.kind not in ("raised", "unhandled"))

        if changed and not outcome.failure and fails("shown") and fails("repeated") and not fails("dropped"):
            failed = replace(outcome, failure=Failed("changed_argument", name=changed), margin=math.inf)
            return session.execution.traced(failed)
        return outcome


def _unpack(assignment: Assignment, root: Path) -> Path:
    """Returns the folder of its checks."""
    write_files(root, assignment.files)
    (hidden := root / assignment.folder / "hidden").mkdir(parents=True, exist_ok=True)
    return hidden


def _replanning(run: Callable[[], _Result]) -> _Result:
    while True:
        with contextlib.suppress(Replanned):
            return run()


def _broke_down(result: Outcome | GraderFault) -> bool:
    return isinstance(result, Outcome) and bool(result.failure and result.failure.message.kind in BREAKDOWNS)


def _forget_modules(root: Path) -> None:
    for name in modules_under(root):
        del sys.modules[name]
