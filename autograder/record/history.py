"""One student's events in one assignment, folded into what holds now."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..course.results import Result
from ..course.submission import Submission
from ..messages import Message
from . import events
from .criteria import Criterion, RegradeRequest, criteria
from .events import Database, Event

ENGINE = 4  # raised whenever a new release may give the same notebook another result
UNKNOWN_ATTEMPT = "earlier"  # in place of the digest of the attempt that a person was looking at
WHOLE = ""  # in place of an item: the submission as a whole


@dataclass(frozen=True)
class Stored:
    """A result, and what it was computed from."""

    fingerprint: str
    digest: str
    confined: bool
    result: Result
    engine: int = ENGINE
    event: int = 0

    def repeats(self, other: "Stored | None") -> bool:
        def facts(each: Stored) -> tuple[object, ...]:
            return each.fingerprint, each.digest, each.confined, each.engine, json.dumps(each.result.stored())

        return other is not None and facts(self) == facts(other)


@dataclass(frozen=True)
class Decision:
    """A score that a person gave, and what they saw as they gave it."""

    score: float
    digest: str
    reason: str = ""
    out_of: float | None = None
    automatic: float | None = None
    applied: tuple[Criterion, ...] = ()  # if they gave it by these


@dataclass
class History:
    attempts: list[Event] = field(default_factory=list)  # not withdrawn; the last one counts
    seen: list[Event] = field(default_factory=list)  # every attempt
    stored: Stored | None = None  # the latest result
    last_marked: int = 0  # the event of the latest result that has marks
    override: Decision | None = None
    accepted: set[tuple[str, str, str]] = field(default_factory=set)  # each a `hold_key`
    waived: set[str] = field(default_factory=set)  # digests
    withdrawn: set[str] = field(default_factory=set)  # digests
    results: dict[str, Event] = field(default_factory=dict)  # the latest for each digest
    requests: dict[int, RegradeRequest] = field(default_factory=dict)
    criteria: Mapping[int, Criterion] = field(default_factory=dict)  # the assignment's
    _entered: list[Event] = field(default_factory=list)
    _result: Event | None = None

    def _entries(self, kind: str) -> dict[str, Event]:
        """By item, the latest entry for the graded attempt, or failing that for any that still stands."""
        found: dict[str, Event] = {}
        graded = self._result and self._result.data["digest"]
        for event in self._entered:
            item, digest = event.data["item"], event.data["digest"]
            if event.kind != kind or digest in self.withdrawn:
                continue
            if event.data["value"] in (None, ""):
                found.pop(item, None)
            elif digest == graded or item not in found or found[item].data["digest"] != graded:
                found[item] = event
        return found

    @property
    def marks(self) -> dict[str, Decision]:
        decisions = ((item, self._by_criteria(event)) for item, event in self._entries("mark").items())
        return {item: decision for item, decision in decisions if decision}

    def _by_criteria(self, event: Event) -> Decision | None:
        """What the items that were applied are worth now, and not when they were."""
        decision = _decision(event)
        if not event.data.get("applied"):
            return decision
        applied = tuple(self.criteria[key] for key in event.data["applied"] if key in self.criteria)
        most = decision.out_of or 0.0
        score = round(max(0.0, min(most + sum(each.points for each in applied), most)), 6)
        return replace(decision, score=score, applied=applied) if applied else None

    def last_entry(self, item: str) -> Event | None:
        return next((event for event in reversed(self._entered) if event.data["item"] == item), None)

    @property
    def extra_credit(self) -> dict[str, float]:
        return {item: e.data["value"] for item, e in self._entries("extra").items() if e.data["value"]}

    @property
    def comments(self) -> dict[str, str]:
        return {item: event.data["value"] for item, event in self._entries("comment").items()}

    def is_superseded(self, digest: str) -> bool:
        """Whether it is an earlier attempt's, and the one that counts has its result already."""
        latest = self.attempts[-1].data["digest"] if self.attempts else digest
        settled = self._result and self._result.data["digest"] == latest
        return bool(settled) and digest != latest and any(each.data["digest"] == digest for each in self.seen)

    def without_marks(self, stored: Stored | None, keep_told: bool = False) -> "History":
        """As if nobody had marked anything by hand, but perhaps in answer to the student's own request."""
        told = [event for event in self._entered if keep_told and event.data.get("told")]
        return replace(self, stored=stored, override=None, _entered=told)

    def _take(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case "attempt":
                self.seen.append(event)
                self.attempts.insert(len(self.attempts) if data["counts"] else 0, event)
                self.withdrawn -= {data["digest"]} if data["counts"] else set()
            case "withdrawn":
                self.withdrawn.add(data["digest"])
                which = [key for key in ("digest", "time") if key in data]
                self.attempts = [a for a in self.attempts if any(a.data[key] != data[key] for key in which)]
                if self._result and self._result.data["digest"] == data["digest"]:
                    self._result, self.last_marked = None, 0
            case "result":
                self.results[data["digest"]] = event
                if not self.is_superseded(data["digest"]):
                    self._result = event
                    self.last_marked = event.id if data["status"] == "graded" else self.last_marked
            case "mark" | "extra" | "comment":  # the formgrader does not say which attempt it showed
                shown = self._result.data["digest"] if self._result else ""
                self._entered.append(replace(event, data={"digest": shown} | data))
            case "override":
                self.override = None if data["value"] is None else _decision(event)
            case "asked":
                self.requests[event.id] = RegradeRequest(event.id, data["item"], data["value"], event.at)
            case "answered":
                asked = self.requests[data["request"]]
                self.requests[asked.id] = replace(asked, answer=data["value"], answered_by=event.actor)
            case "accepted":
                self.accepted.add((data["digest"], data["item"], data["cause"]))
            case "waived":
                (self.waived.add if data["value"] else self.waived.discard)(data["digest"])


def _decision(event: Event) -> Decision:
    data = event.data
    return Decision(
        data["value"], data["digest"], data.get("reason", ""), data.get("out_of"), data.get("automatic")
    )


def hold_key(digest: str, item: str, hold: Message) -> tuple[str, str, str]:
    """What a person accepts: this cause, for this item, in these files. It outlasts a regrade."""
    return digest, item, f"{hold.kind} {hold.details.get('what', '')}"


def histories(
    db: Database, assignment: str, students: Iterable[str] | None = None
) -> defaultdict[str, History]:
    """Everyone's, or only these students'."""
    found: defaultdict[str, History] = defaultdict(History)
    filters = [{}] if students is None else [{"student": student} for student in students]
    for event in (e for each in filters for e in events.select(db, assignment=assignment, **each)):
        if event.student:
            found[event.student]._take(event)
    reusable = criteria(db, assignment)
    for history in found.values():
        history.criteria = reusable
        history.stored = stored_in(db, history._result) if history._result else None
    return found


def stored_in(db: Database, event: Event) -> Stored:
    data, result = event.data, result_of(db, event.id)
    return Stored(data["fingerprint"], data["digest"], data["confined"], result, data["engine"], event.id)


def result_of(db: Database, event: int) -> Result:
    return Result.restore(events.large_part(db, event))


def add_result(db: Database, assignment: str, student: str, stored: Stored) -> None:
    result = stored.result
    events.append(
        db,
        "result",
        assignment,
        student,
        **{key: getattr(stored, key) for key in ("fingerprint", "digest", "confined", "engine")},
        status=result.status,
        score=result.score,
        body=result.stored(),
    )


def add_attempt(
    db: Database, assignment: str, student: str, submission: Submission, counts: bool = True, **how: object
) -> None:
    """`how` holds the `download` that it came in, `by_hand` if a person chose it, and any `reason`."""
    receipt = submission.receipt
    facts = {
        key: getattr(receipt, key) for key in ("source", "order", "late", "group", "participant", "listed")
    }
    identity = {"digest": submission.digest, "time": submission.stamp}
    events.append(db, "attempt", assignment, student, **identity, **facts, counts=counts, **how)


def is_on_record(history: History, submission: Submission) -> bool:
    last = history.attempts[-1].data if history.attempts else {}
    return (last.get("digest"), last.get("time")) == (submission.digest, submission.stamp)


def noticed(db: Database, assignment: str, student: str, submission: Submission | None) -> History:
    """The student's history, once it includes whatever somebody has put in submitted/ by hand."""
    history = histories(db, assignment, [student])[student]
    if not submission or is_on_record(history, submission):
        return history
    add_attempt(db, assignment, student, submission, by_hand=True)
    return histories(db, assignment, [student])[student]
