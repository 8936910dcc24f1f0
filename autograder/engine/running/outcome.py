"""How one hidden check or test cell went. An outcome is plain data, so that it can leave a fork."""

import hashlib
import pprint
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...messages import Message

# What went differently here than in Jupyter: a kind, such as "module", and of what
Incident = tuple[str, str]
FOR_STAFF = "for staff"  # the kind for an error's whole text, which is no cause for a hold


@dataclass(frozen=True)
class WrongValue:
    """What a failed comparison saw. Students who made the same mistake fail with the same one."""

    step: int  # which comparison of the check
    value: NDArray[Any]
    tolerance: NDArray[Any]

    @classmethod
    def exactly(cls, step: int, value: object) -> "WrongValue":
        try:
            text = pprint.pformat(value)  # which sorts a dict's keys
        except ValueError:  # an integer too long to print
            text = ""
        digest = np.frombuffer(hashlib.sha256(ascii(text).encode()).digest(), np.uint8)
        return cls(step, digest, np.asarray(0))

    def resembles(self, other: "WrongValue") -> bool:
        if (self.step, self.value.shape) != (other.step, other.value.shape):
            return False
        ours, theirs = as_floats(self.value), as_floats(other.value)
        tolerance = self.tolerance if self.tolerance.shape == ours.shape else self.tolerance.max(initial=0)
        with np.errstate(all="ignore"):
            close = np.abs(ours - theirs) <= as_floats(np.asarray(tolerance))
        return bool((close | (self.value == other.value) | (np.isnan(ours) & np.isnan(theirs))).all())

    def rounded(self) -> str:
        """The value to about the tolerance, for grouping equal results."""
        step = as_floats(self.tolerance).real.max(initial=0)
        with np.errstate(all="ignore"):
            return str((self.step, (np.round(as_floats(self.value) / (step or 1e-9)) + 0j).tolist()))


def as_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "O":
        return array if array.dtype.kind in "fc" else array.astype(float)
    clipped = [x if isinstance(x, float | complex) else max(-1e308, min(x, 1e308)) for x in array.flat]
    return np.array(clipped, complex).reshape(array.shape)


@dataclass(frozen=True, eq=False)
class Trouble:
    """What went wrong in one statement of the notebook."""

    order: int
    error: Message | None
    incidents: tuple[Incident, ...] = ()
    is_typo: bool = False


@dataclass(frozen=True)
class Failure:
    """Why points were lost. A tracer fills in the last three."""

    message: Message  # its details hold the `name` of the answer
    seen: WrongValue | None = None
    missing: str = ""  # the name that the student's code lacked
    troubles: frozenset[Trouble] = frozenset()  # what the names that were used had been through
    place: dict[str, int] = field(default_factory=dict)  # where the answer was last defined
    is_typo: bool = False  # nothing ever tried to define the missing name


@dataclass(frozen=True)
class Outcome:
    failure: Failure | None
    names: tuple[str, ...]  # the student's names that it asked for
    margin: float  # the largest error, in tolerances
    incidents: tuple[Incident, ...] = ()  # during its calls
    gauge: tuple[str, bool] = ("", False)  # a measure of chance or of time, and whether it is near its limit
    credit: float = 0.0  # what a test cell gives in spite of the failure


Outcomes = dict[str, Outcome]  # by grade_id
