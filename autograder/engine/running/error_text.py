"""What a student may read of their code's errors.

An error's text could repeat an input that decides the grade. So it is withheld once the process has seen such
an input, and is taken from a second run, on other inputs, if that run meets the same error.
"""

import contextlib
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field

from ...errors import GraderFault
from ...messages import Message
from ...notebook.cells import Unreadable
from .outcome import FOR_STAFF, Incident
from .replies import Reply

_STUDENTS_WORDS = ("error", "text", "words")  # the details of a message that student code may have written
_Key = tuple[Hashable, str, object, object]  # what was running, the kind of message, its cell and its line


def for_the_student(reply: Reply, place: dict[str, int] | None = None, withhold: bool = False) -> Message:
    """The error of a reply. `place` is the cell and line of the statement, for an error that names none."""
    assert reply.error
    details = (place or {}) | reply.error.details
    if reply.builtin == "NotImplementedError":
        return Message("stub", {key: details[key] for key in ("cell", "line") if key in details})
    if withhold and reply.error.kind == "raised":
        details |= {"error": reply.builtin, "text": ""}
    return Message(reply.error.kind, details)


def in_full(reply: Reply) -> list[Incident]:
    """A reply's error with nothing withheld, as an incident that only `spingrade try` shows."""
    if not (reply.error and reply.error.kind == "raised"):
        return []
    return [(FOR_STAFF, "{error}: {text}".format(**reply.error.details))]


@dataclass
class ErrorLog:
    """The errors of one run, each under a key that is the same in any run that meets the same error."""

    met: dict[_Key, Message] = field(default_factory=dict)
    withheld: set[_Key] = field(default_factory=set)

    def add(self, during: Hashable, message: Message, withheld: bool) -> None:
        """Note an error that came `during` a check or a cell."""
        key = during, message.kind, message.details.get("cell"), message.details.get("line")
        self.met[key] = message
        if withheld:
            self.withheld.add(key)

    @property
    def withheld_during(self) -> set[Hashable]:
        return {during for during, *_ in self.withheld}

    def keep_only(self, shown: Collection[Message]) -> None:
        """Spare a second run for the errors that no feedback will show."""
        self.withheld = {key for key in self.withheld if any(self.met[key] is message for message in shown)}

    def fill_in(self, second_run: Callable[[], "ErrorLog"]) -> None:
        """Complete the withheld messages in place. No grade depends on the second run, so it may fail."""
        if not self.withheld:
            return
        with contextlib.suppress(GraderFault, Unreadable):
            again = second_run().met
            for key in self.withheld & again.keys():
                said = again[key].details
                self.met[key].details.update({name: said[name] for name in _STUDENTS_WORDS if name in said})
