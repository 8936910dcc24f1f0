"""One module for each LMS, holding all that we know of it: file names, sheets and feedback."""

from . import blackboard, canvas, moodle
from .common import Lms, Undeliverable

# A file belongs to the first whose pattern fits, and Canvas's is the loosest.
EVERY: dict[str, Lms] = {lms.NAME: lms for lms in (moodle, blackboard, canvas)}


def named(prefix: str) -> Lms:
    """The LMS whose file names begin like this."""
    for lms in EVERY.values():
        if "/" not in prefix.rstrip("/") and any(
            lms.FILES.search(prefix + end) for end in ("text.html", "_a")
        ):
            return lms
    raise Undeliverable("their work did not come from the LMS, which knows no name for their feedback")
