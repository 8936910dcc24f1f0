"""Sends final scores to the LMS's grade columns, and reads them back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..course.folder import Course
from ..errors import Refusal
from ..grading.batch import Progress
from ..grading.current import load_standings
from ..intake.members import pull_roster
from ..lms.lti.services import Services, Unanswered
from ..record import events
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.lti import Connection, connection
from ..record.standing import Standing

_GIVE_UP = 5  # failures in a row, of a kind that is not one student's own
_NOT_TRIED = "not tried, since the LMS had stopped answering"
_NO_COLUMN = "not sent: the LMS has no column for it; add it there as an activity"
_CAUSES = {400: "; they may have left the course", 500: "; the grade may be locked"}


@dataclass
class Pushed:
    outcomes: defaultdict[str, list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )  # students, by outcome
    failed: bool = False

    def note(self, about: str, who: str, outcome: str, failed: bool = False) -> None:
        self.outcomes[f"{about}: {outcome}"].append(who)
        self.failed |= failed

    @property
    def lines(self) -> list[str]:
        return [f"{outcome} ({len(who)}): {', '.join(who)}" for outcome, who in self.outcomes.items()]


def push(course: Course, names: Sequence[str], progress: Progress = lambda name, done, total: None) -> Pushed:
    """Without `names`, every assignment that has any score."""
    done = Pushed()
    with course.lock("sending the scores of"), open_gradebook(course) as db:
        services = Services(course, known := connection(db, course.settings))
        scored = [s for s in load_standings(course, names) if s.score is not None]
        if not scored:
            raise Refusal("Nothing is graded yet, so nothing was sent.")
        if services.place.roster_url and {s.person.id for s in scored} - {*known.students.values()}:
            with _if_allowed():
                pull_roster(course, adding=False)  # for those who have never come in from the LMS
            known = connection(db, course.settings)
        columns = _columns(course, services, known)
        for name in dict.fromkeys(standing.assignment for standing in scored):
            standings = load_standings(course, [name])
            for column in columns[name]:
                about = f"{name}, in {column.label}" if len(columns[name]) > 1 else name
                if column.doubt:
                    done.note(name, column.label, f"not sent: {column.doubt}", True)
                else:
                    note = partial(done.note, about)
                    _Sender(db, services, known, name, column.address, note).fill(standings, progress)
            for standing in (s for s in scored if s.assignment == name and not columns[name]):
                done.note(name, standing.person.id, _NO_COLUMN, bool(names))
    return done


@contextmanager
def _if_allowed() -> Iterator[None]:
    """An LMS may take scores from us, and let us read nothing."""
    try:
        yield
    except Unanswered as failure:
        if not 400 <= failure.status < 408:
            raise Refusal(f"The push stopped, because {failure}. Try again later.") from None


@dataclass(frozen=True)
class _Column:
    address: str
    label: str
    doubt: str = ""


def _columns(course: Course, services: Services, known: Connection) -> defaultdict[str, list[_Column]]:
    """By assignment: the one that it was made for, or that its link's launches name."""
    listed = [{"id": each} for each in known.columns]
    with _if_allowed():
        listed = services.columns() if services.place.columns_url else listed
    found, assignments = defaultdict(list), {*course.names()}
    for number, each in enumerate(listed, 1):
        address = str(each.get("id"))
        names = {str(each.get("resourceId")), known.columns.get(address, "")} & assignments
        doubt = (
            f"this column is linked to {' and '.join(sorted(names))}; select its content again, and open it"
        )
        for name in names:
            label = f"column {number} {str(each.get('label', ''))!r}"
            found[name].append(_Column(address, label, doubt if len(names) > 1 else ""))
    return found


class _Sender:
    def __init__(
        self,
        db: Database,
        services: Services,
        known: Connection,
        name: str,
        address: str,
        note: Callable[..., None],
    ) -> None:
        self._db, self._services, self._name, self._address, self._note = db, services, name, address, note
        self._users = {student: user for user, student in known.students.items()}
        self._sent: dict[str, list[float] | None] = {}  # by user: the score and its maximum, unless it failed
        for event in events.select(db, assignment=name, student="", kind="pushed"):
            self._sent |= events.large_part(db, event.id) if event.data["column"] == address else {}

    def fill(self, standings: Sequence[Standing], progress: Progress) -> None:
        before, due = self._results(), []
        graded = {user for user, result in (before or {}).items() if result.get("resultScore") is not None}
        for standing in standings:
            user = self._users.get(student := standing.person.id, "")
            there, is_blank = (before or {}).get(user, {}), before is not None and user not in graded
            if standing.score is None:
                stays = "; the LMS keeps an earlier grade" if user in graded else ""
                self._note(
                    student, f"not sent: {standing.status}{stays}", bool(stays and self._sent.get(user))
                )
            elif not user:
                self._note(
                    student, "not sent: no user of the LMS is joined to them; see `spingrade lti`", True
                )
            elif is_blank or self._sent.get(user) != [standing.score, standing.max_score]:
                due.append((standing, user, self._extra(standing, there)))
            elif before is None or _agrees(standing, there):
                self._note(student, "unchanged")
            else:
                self._note(student, "unchanged here; the LMS now shows another grade, which is left as it is")
        for user in sorted((graded & self._sent.keys()) - {*self._users.values()}):
            self._note(
                f"user {user}", "has a grade that was sent for somebody else; clear it in the LMS", True
            )
        due.sort(key=lambda each: self._sent.get(each[1], []) is None)  # locked grades must block no others
        self._confirm(due, self._send(due, progress))

    def _results(self) -> dict[str, dict[str, Any]] | None:
        """None if the LMS does not let us read them."""
        with _if_allowed():
            return self._services.results(self._address)
        return None

    def _extra(self, standing: Standing, there: dict[str, Any]) -> dict[str, Any]:
        if self._services.place.product == "canvas":  # or it takes the push for a new, and late, submission
            return {
                "https://canvas.instructure.com/lti/submission": {
                    "new_submission": False,
                    "submission_type": "none",
                }
            }
        return {"comment": there["comment"]} if there.get("comment") else {}  # or Moodle erases it

    def _send(
        self, due: Sequence[tuple[Standing, str, dict[str, Any]]], progress: Progress
    ) -> dict[str, str]:
        """Returns the failures, by user."""
        failures, in_a_row = {}, 0
        for number, (standing, user, extra) in enumerate(due, 1):
            assert standing.score is not None
            try:
                if in_a_row >= _GIVE_UP:
                    raise Unanswered(_NOT_TRIED)
                self._services.send(self._address, user, standing.score, standing.max_score or 0, extra)
                in_a_row = 0
            except Unanswered as failure:
                failures[user] = f"{failure}{_CAUSES.get(failure.status, '')}"
                in_a_row += failure.status in (0, 401, 403, 429) or failure.status >= 500
            progress(self._name, number, len(due))
        return failures

    def _confirm(self, due: Sequence[tuple[Standing, str, dict[str, Any]]], failures: dict[str, str]) -> None:
        """Moodle answers 200 for a grade that a teacher has overridden, and keeps the teacher's."""
        try:
            after = self._results() if due else None
        except Refusal:
            after, failures = (
                None,
                {user: "sent, but the LMS did not confirm it" for _, user, _ in due} | failures,
            )
        arrived: dict[str, list[float | None] | None] = {}
        for standing, user, _ in due:
            if after is not None and user not in failures and not _agrees(standing, after.get(user, {})):
                failures[user] = (
                    "the LMS shows another grade; look there for an override, an offset or a scale"
                )
            if failures.get(user) != _NOT_TRIED:
                arrived[user] = None if user in failures else [standing.score, standing.max_score]
            above = (standing.score or 0) > (standing.max_score or 0)
            sent = "sent; the LMS may cap it at the maximum" if above else "sent"
            self._note(
                standing.person.id,
                f"failed: {failures[user]}" if user in failures else sent,
                user in failures,
            )
        if due:
            with transaction(self._db):
                events.append(self._db, "pushed", self._name, column=self._address, body=arrived)


def _agrees(standing: Standing, result: dict[str, Any]) -> bool:
    score, most = result.get("resultScore"), result.get("resultMaximum") or 1
    if not (isinstance(score, int | float) and isinstance(most, int | float)):
        return False
    ours = most * (standing.score or 0) / (standing.max_score or 1)
    return any(abs(score - each) <= 0.006 for each in (ours, min(ours, most)))
