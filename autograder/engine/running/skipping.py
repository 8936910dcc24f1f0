"""Which of the lesson's statements can be left out, because no later code could tell."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ...notebook.effects import ANY, DRAWS, NAMESPACE, SEEDS, WRITES, YIELDS
from ...notebook.statements import Statement

_OUTPUT_HISTORY = re.compile(r"_{1,3}|_\d+|Out|_oh")


def needless(
    statements: Sequence[Statement],
    lesson: Collection[int],
    answers: Iterable[str],
    numbers: Collection[str],
    own_modules: Collection[str],
) -> set[int]:
    """The positions in `lesson` that neither the answers nor the student's later statements depend on.

    `numbers` are answers that hold a plain number, however the student computes it. `own_modules` lie
    beside the notebook.
    """
    notebook = _Notebook(statements, numbers, own_modules)
    notebook.need(answers)
    skipped = set()
    for position in reversed(range(len(statements))):
        statement = statements[position]
        if position in lesson and not notebook.depends_on(statement):
            skipped.add(position)
        elif not statement.only_defines:
            notebook.need(statement.uses)
    return skipped


class _Notebook:
    def __init__(
        self, statements: Sequence[Statement], numbers: Collection[str], own_modules: Collection[str]
    ) -> None:
        self._numbers, self._own_modules = set(numbers), own_modules
        self._binders: defaultdict[str, list[Statement]] = defaultdict(list)
        modules = {name for statement in statements if statement.is_import for name in statement.binds}
        for statement in statements:
            # Putting something into a container makes it part of that container.
            filled = frozenset() if statement.is_function else statement.effects.changes - modules
            for name in statement.binds | filled:
                self._binders[name].append(statement)
        self._seeded = any(SEEDS in statement.uses for statement in statements)
        self._needed: set[str] = set()
        self._needs_history = False
        self._changed_by: dict[str, set[str]] = {}
        self._generators = {
            name for name, binders in self._binders.items() if any(YIELDS in b.uses for b in binders)
        }
        self._live = {name for name in self._binders if self._is_live(name)}
        self._stateful = {
            name for name, binders in self._binders.items() if any(map(self._holds_state, binders))
        }

    def need(self, names: Iterable[str]) -> None:
        """Note that later code uses these, and all that they were made from."""
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in self._needed:
                self._needed.add(name)
                self._needs_history |= bool(_OUTPUT_HISTORY.fullmatch(name))
                waiting += [used for binder in self._binders.get(name, ()) for used in binder.uses]

    def depends_on(self, statement: Statement) -> bool:
        if NAMESPACE in self._needed or ANY in statement.binds or statement.binds & self._needed:
            return True
        if statement.is_expression and self._needs_history:
            return True
        if statement.only_defines:
            return False
        if statement.code not in self._changed_by:
            self._changed_by[statement.code] = self._state_changed(statement)
        changed = self._changed_by[statement.code]
        return not changed.isdisjoint({WRITES, NAMESPACE}) or not changed.isdisjoint(self._needed)

    def _state_changed(self, statement: Statement) -> set[str]:
        """What running it may change, itself or through the functions and objects that it reaches."""
        changed: set[str] = set()
        own = statement.binds if statement.is_function else frozenset()
        waiting, seen = [statement], set(own)
        while waiting:
            effects = waiting.pop().effects
            changed |= effects.stores | (effects.uses & {WRITES, NAMESPACE})
            if self._seeded and effects.uses & {DRAWS, SEEDS}:  # unseeded, any draw is as good as another
                changed.add(DRAWS)
            for name in (effects.exposes | (self._live & effects.uses)) - seen:
                seen.add(name)
                if name not in self._numbers:
                    waiting += self._binders.get(name, ())
        return changed | (self._stateful & seen - own - self._numbers)

    def _is_live(self, name: str) -> bool:
        """Whether even a library that only reads it may change something: it is code, or an iterator."""
        return any(
            binder.is_live or binder.effects.holds_code or not self._generators.isdisjoint(binder.uses)
            for binder in self._binders[name]
        )

    def _holds_state(self, binder: Statement) -> bool:
        if binder.is_import:
            return any(word in self._own_modules for word in re.findall(r"\w+", binder.code))
        if binder.is_decorated:  # a decorator of the notebook's own may keep some in a closure
            decorators = re.findall(r"^@(\w+)", binder.code, re.MULTILINE)
            if any(not b.is_import for name in decorators for b in self._binders.get(name, ())):
                return True
        return not binder.is_inert
