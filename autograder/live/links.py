"""The personal links of students and staff."""

from collections.abc import Sequence

from ..course.folder import Course
from ..errors import Refusal
from ..outputs.scores import Value
from ..record import access
from ..record.database import open_gradebook
from ..record.events import transaction
from ..record.lti import Connection
from ..record.students import Directory, save_person
from ..storage import write_file

PORT = 8000


def remember_address(course: Course, address: str) -> None:
    write_file(course.root / "private" / "address", address.encode())


def address_of(course: Course) -> str:
    """The `url` setting, or failing that where the site last listened."""
    last = course.root / "private" / "address"
    return course.settings.url.rstrip("/") or (
        last.read_text() if last.exists() else f"http://127.0.0.1:{PORT}"
    )


def links(course: Course, typed: Sequence[str] = (), revoke: bool = False) -> list[list[Value]]:
    """A header, and a row for each of these students, or for all. `revoke` ends their old links."""
    key, address = access.site_key(course), address_of(course)
    with open_gradebook(course) as db, transaction(db):
        directory = Directory(course, db)
        people = [
            *map(directory.person, dict.fromkeys(map(directory.known, typed)) or sorted(directory.students))
        ]
        for person in people:
            save_person(db, person)  # a running site learns of students from the gradebook
            if revoke:
                access.revoke(db, person.id)
        tokens = access.tokens(key, db, [person.id for person in people])
    rows: list[list[Value]] = [
        [p.id, p.name, p.email, f"{address}/link/{tokens[p.id]}", tokens[p.id]] for p in people
    ]
    return [["student", "name", "email", "link", "token"], *rows]


def registration_token(key: bytes, known: Connection) -> str:
    """It changes once it has been used."""
    return access.derived(key, "registration", known.registrations)


def registration_address(course: Course, known: Connection) -> str:
    return f"{address_of(course)}/lti/register/{registration_token(access.site_key(course), known)}"


def staff_links(course: Course, names: Sequence[str], revoke: bool = False) -> list[list[Value]]:
    """Admits those who are not on the staff yet; or with `revoke`, removes these. Lists all that remain."""
    key, address, names = access.site_key(course), address_of(course), [name.strip() for name in names]
    with open_gradebook(course) as db, transaction(db):
        tokens = access.staff_tokens(key, db)
        for name in dict.fromkeys(names):
            if not (name.isprintable() and 0 < len(name) <= 60) or (revoke and name not in tokens):
                raise Refusal(
                    f"{name!r} is not the name of anybody on the staff, which has: {', '.join(tokens)}."
                )
            if revoke or name not in tokens:
                access.set_staff(db, name, admitted=not revoke)
        tokens = access.staff_tokens(key, db)
    wanted = [name for name in tokens if revoke or not names or name in names]
    rows: list[list[Value]] = [[name, f"{address}/link/{tokens[name]}", tokens[name]] for name in wanted]
    return [["name", "link", "token"], *rows]
