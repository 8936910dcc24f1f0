"""Follows each error, and each thing that the sandbox did differently, to the names that it spoiled."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ...messages import Message, printable
from ...notebook.effects import ANY, CATCHES, MAGICS, READS, WRITES, Effects
from ...notebook.statements import Statement, parse
from ..wire.protocol import ASKS_FOR_HARDWARE
from .outcome import Failure, Incident, Trouble
from .replies import Reply

# Incidents that leave work undone which the student's own computer would have done
_LEAVE_WORK_UNDONE = ("shell", "process", "network", "refused", "command", "crash", "hardware", "callback")


def _files_used(incidents: Iterable[Incident]) -> set[str]:
    """Code that missed a file depends on the files, whether or not its text shows that it reads any."""
    return {READS for kind, _ in incidents if kind == "absent"}


class Tracer:
    """Knows which troubles each name has been through. It is told of each statement as that ends."""

    def __init__(self) -> None:
        self._spoiled: dict[str, frozenset[Trouble]] = {}
        self._unbound: set[str] = set()  # their first definition failed
        self._bound: set[str] = set()
        self._modules: set[str] = set()
        self._code: dict[str, Effects] = {}  # functions, classes and objects: what calling them does
        self._classes: set[str] = set()
        self._functions: set[str] = set()
        self._everywhere: frozenset[Trouble] = frozenset()  # troubles that may have spoiled any name
        self._only_with_a_gpu: dict[str, Trouble] = {}  # the names that an `if` on hardware may bind
        self._homes: dict[str, dict[str, int]] = {}  # the cell and line where each name was last written
        self._stub_homes: dict[str, dict[str, int]] = {}

    def record(
        self,
        order: int,
        cell: int,
        statement: Statement,
        reply: Reply,
        error: Message | None,
        unreached: Sequence[Statement] = (),
    ) -> None:
        """Note how a statement ended. `unreached` are those that its error kept from running."""
        incidents = reply.incidents
        if error and statement.syntax_error:
            incidents += (("syntax", parse(statement.code).code),)
        if error and "input" in statement.uses:  # what the process had noted may have gone with it
            incidents += (("input", ""),)
        is_typo = self._is_typo(reply.missing) and not incidents
        trouble = Trouble(order, error, incidents, is_typo) if error or incidents else None
        # The better sandbox would have run it. A magic, such as %%cython, may only print its error.
        if ("process", "") in incidents and (error or MAGICS in statement.uses):
            self._everywhere |= {Trouble(order, None, (("process", ""),))}
        condition = statement.code.partition("\n")[0]
        if condition.startswith("if ") and ASKS_FOR_HARDWARE.search(condition):
            want = Trouble(order, None, (("hardware", printable(condition, 100)),))
            self._only_with_a_gpu |= dict.fromkeys(statement.binds, want)
        for each in (statement, *unreached):
            if cell:
                homes = self._stub_homes if each.is_stub else self._homes
                homes |= dict.fromkeys(each.binds, {"cell": cell, "line": each.line})
            effects = replace(each.effects, uses=each.uses | statement.uses | _files_used(incidents))
            self._follow(replace(each, effects=effects), trouble, reply.missing)

    def traced(self, failure: Failure, used: Iterable[str], incidents: Iterable[Incident]) -> Failure:
        """A failure of code that used these names and met these incidents, with what may lie behind it."""
        name = failure.message.details["name"]
        return replace(
            failure,
            troubles=self._behind([*used, *_files_used(incidents)], failure.missing) | self._everywhere,
            place=self._homes.get(name) or self._stub_homes.get(name, {}),
            is_typo=self._is_typo(failure.missing),
        )

    def _behind(self, names: Iterable[str], missing: str = "") -> frozenset[Trouble]:
        """The troubles that using these names meets. `missing` is the name in a NameError, if any."""
        if missing in self._only_with_a_gpu:
            return frozenset([self._only_with_a_gpu[missing]])
        if not self._spoiled:
            return frozenset()
        reached = {*names}
        reached.update(*(effects.uses for effects in self._called(reached)))
        # A name that was never bound does no harm in a branch that is not taken, and elsewhere it raises.
        if CATCHES not in reached:
            reached -= self._unbound
        if missing:
            reached.add(missing if missing in self._spoiled else ANY)
        return frozenset().union(*(self._spoiled.get(name, ()) for name in reached))

    def _is_typo(self, missing: str) -> bool:
        """Whether a NameError's name is one that no failed statement was to define."""
        is_explained = missing in self._only_with_a_gpu or not self._spoiled.keys().isdisjoint([missing, ANY])
        return bool(missing) and not is_explained

    def has_bound(self, names: Iterable[str]) -> bool:
        return not self._bound.isdisjoint(names)

    def _follow(self, statement: Statement, trouble: Trouble | None, missing: str = "") -> None:
        effects, failed = statement.effects, bool(trouble and trouble.error and not statement.is_stub)
        only_defines = statement.is_function and not failed
        troubles = frozenset() if only_defines else self._behind(effects.uses, missing)
        troubles |= {trouble} if trouble else set()
        if troubles and not statement.is_function:
            for name in self._changed_by(effects, trouble):
                self._spoiled[name] = self._spoiled.get(name, frozenset()) | troubles
        if statement.is_expression:  # Jupyter's name for the last output
            self._spoiled.pop("_", None)
            self._spoiled |= {"_": troubles} if troubles else {}
        for name in effects.binds - self._modules if failed else effects.binds:
            if troubles:
                self._spoiled[name] = troubles
            elif name != ANY:
                self._spoiled.pop(name, None)
        if failed:
            # A loop may have bound some of its names before it failed, and those are spoiled, not unbound.
            simple = statement.is_import or statement.syntax_error or len(effects.binds) == 1
            self._unbound |= effects.binds - self._bound if simple else set()
        else:
            self._bind(statement)

    def _bind(self, statement: Statement) -> None:
        effects, names = statement.effects, statement.binds
        self._bound |= names
        self._unbound -= names - {ANY}
        self._modules -= names
        self._functions -= names
        if statement.is_function:
            self._functions |= names
        if statement.is_import:
            self._modules |= names
        if effects.holds_code and statement.code.startswith("class "):
            self._classes |= names
        for name in names:
            if effects.holds_code or not self._classes.isdisjoint(effects.uses):
                self._code[name] = effects
            else:
                self._code.pop(name, None)

    def _called(self, names: Collection[str]) -> list[Effects]:
        waiting, found = list(names), {}
        while waiting:
            if (name := waiting.pop()) in self._code and name not in found:
                found[name] = self._code[name]
                waiting += found[name].uses
        return list(found.values())

    def _changed_by(self, effects: Effects, trouble: Trouble | None) -> set[str]:
        called = self._called(effects.uses)
        changed = set(effects.changes).union(*(each.changes for each in called))
        if any(each.changes_arguments for each in called):
            changed |= {name for name in effects.uses if name.isidentifier()} - self._code.keys()
        wrote = any(WRITES in each.uses for each in (effects, *called))
        is_undone = bool(trouble and any(kind in _LEAVE_WORK_UNDONE for kind, _ in trouble.incidents))
        if wrote or is_undone:
            changed.add(READS)
        if is_undone and MAGICS in effects.uses:  # %%cython, for one, defines names that no text shows
            changed.add(ANY)
        if is_undone and trouble and trouble.error:  # it might have changed any variable that it reaches
            changed |= (effects.uses.union(*(each.uses for each in called)) & self._bound) - self._functions
        return changed - self._modules - self._unbound
