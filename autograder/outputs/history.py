"""A student's part of the record, in words."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ..course.deadlines import parse_zone
from ..course.folder import Course
from ..record import events, listings
from ..record.database import open_gradebook
from ..record.events import Database, Event
from ..record.history import ENGINE

_STATES = {"none": "no submission", "unknown": "listed"}


def history_rows(course: Course, assignment: str, student: str) -> list[list[str]]:
    """When, by whom and what, oldest first."""
    zone = parse_zone(course.settings.timezone)
    with open_gradebook(course, backup=False) as db:
        own = events.select(db, assignment=assignment, student=student)
        told = [(event, _in_words(event)) for event in own] + [*_worksheet_rows(db, student, own)]
        extensions = events.select(db, assignment="", student="", kind="extension")
        told += [
            (e, _in_words(e)) for e in extensions if (e.data["name"], e.data["who"]) == (assignment, student)
        ]
    return [
        [f"{datetime.fromisoformat(event.at).astimezone(zone):%Y-%m-%d %H:%M}", event.actor, words]
        for event, words in sorted(told, key=lambda pair: pair[0].id)
    ]


def _worksheet_rows(db: Database, student: str, own: Sequence[Event]) -> Iterator[tuple[Event, str]]:
    participants, last = {event.data.get("participant") for event in own}, ""
    for event, rows in zip(
        events.select(db, assignment="", kind="worksheet"), listings.worksheets(db), strict=True
    ):
        if (row := rows.get(student)) and row.participant in participants:
            words = f"{_STATES.get(row.state, row.state)} {row.time}".strip()
            words += f", extension until {row.extension}" if row.extension else ""
            if words != last:
                yield event, f"worksheet {event.data['file']}: {words}"
            last = words


def _in_words(event: Event) -> str:
    data = event.data
    work, value = data.get("digest", "")[:12], data.get("value")
    match event.kind:
        case "attempt":
            facts = [
                f"from {data['download']}" if "download" in data else "",
                f"uploaded as {data['upload']}" if "upload" in data else "",
                "put there by hand" if data.get("by_hand") and "reason" not in data else "",
                f"group {data['group']}" if data["group"] else "",
                f"handed in {data['time'] or data['listed']}" if data["time"] or data["listed"] else "",
                "flagged late" if data["late"] else "",
            ]
            words = f"{'' if data['counts'] else 'earlier '}attempt {work} {', '.join(filter(None, facts))}"
        case "withdrawn":
            words = f"withdrew {work}"
        case "result":
            outcome = f"{data['score']:g} points" if data["status"] == "graded" else data["status"]
            engine = ", older engine" if data["engine"] < ENGINE else ""
            words = f"checked {work}: {outcome} (checks {data['fingerprint'][:6]}{engine})"
        case "override" | "mark" | "extra":
            what = {
                "override": "the final score",
                "mark": data.get("item"),
                "extra": f"extra credit on {data.get('item')}",
            }
            words = f"cleared {what[event.kind]}" if value is None else f"set {what[event.kind]} to {value:g}"
        case "comment":
            words = f"comment on {data['item']}: {value or '(removed)'}"
        case "extension":
            words = f"extended the deadline to {value[:16]} UTC" if value else "took back the extension"
        case "asked" | "answered":
            verb = "asked for" if event.kind == "asked" else "answered on"
            words = f"{verb} a regrade of {data['item']}: {value}"
        case "accepted":
            words = f"accepted {data['item'] or work} despite: {data['cause'].removeprefix('held_').strip()}"
        case _:
            words = f"{'waived' if value else 'no longer waived'} the late penalty of {work}"
    return words.strip() + (f" ({data['reason']})" if data.get("reason") else "")
