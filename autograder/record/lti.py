"""What the record holds on the connection to an LMS by LTI. Each registration begins afresh."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..course.settings import Platform, Settings
from . import events
from .events import Database
from .students import Person


@dataclass(frozen=True)
class Member:
    """A student as the LMS names them."""

    user: str  # its own id for them
    number: str = ""
    email: str = ""
    first_name: str = ""
    last_name: str = ""

    @property
    def name(self) -> str:
        return Person(self.user, self.first_name, self.last_name).name


@dataclass(frozen=True)
class LmsCourse:
    """A course in the LMS, as its launches describe it."""

    deployment_id: str
    context_id: str
    title: str = ""
    product: str = ""
    roster_url: str = ""
    columns_url: str = ""


@dataclass
class Connection:
    platform: Platform | None = None
    registrations: int = 0
    places: dict[tuple[str, str], tuple[LmsCourse, str]] = field(default_factory=dict)  # and who came from it
    students: dict[str, str] = field(default_factory=dict)  # by the LMS's id
    held: dict[str, tuple[Member, str]] = field(default_factory=dict)  # by the LMS's id, with why
    columns: dict[str, str] = field(default_factory=dict)  # by address, the assignment that launches named

    @property
    def place(self) -> LmsCourse | None:
        key = (self.platform.deployment_id, self.platform.context_id) if self.platform else ("", "")
        return self.places[key][0] if key in self.places else None

    def add(self, db: Database, what: str, **data: object) -> None:
        assert self.platform
        events.append(db, "lti", what=what, tool=[self.platform.issuer, self.platform.client_id], **data)


def register(db: Database, platform: Platform) -> None:
    events.append(db, "registered", **vars(platform))


def connection(db: Database, settings: Settings) -> Connection:
    """The `lti` setting outweighs a registration."""
    registered = events.select(db, assignment="", student="", kind="registered")
    platform = settings.lti or (Platform(**registered[-1].data) if registered else None)
    found = Connection(platform, len(registered))
    for event in events.select(db, assignment="", student="", kind="lti") if platform else ():
        if platform and event.data["tool"] == [platform.issuer, platform.client_id]:
            _take(found, event.data, event.actor, fixed=bool(platform.context_id))
    return found


def _take(found: Connection, data: dict[str, Any], actor: str, fixed: bool) -> None:
    match data["what"]:
        case "place":
            place = LmsCourse(**data["place"])
            found.places[place.deployment_id, place.context_id] = place, actor
        case "confirmed" if found.platform and not fixed:
            found.platform = replace(
                found.platform, deployment_id=data["deployment"], context_id=data["context"]
            )
        case "column":
            found.columns[data["address"]] = data["name"]
        case "held":
            found.held[data["member"]["user"]] = Member(**data["member"]), data["why"]
        case "joined":
            found.held.pop(data["user"], None)
            found.students.pop(data["user"], None)
            found.students.update({data["user"]: data["who"]} if data["who"] else {})
