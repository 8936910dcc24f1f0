"""Decides who a checked launch signs in, and notes what it tells of the LMS's course."""

from dataclasses import replace

from ..intake.members import admit
from ..lms.lti.launch import Launch, Refused
from ..record import access
from ..record.database import open_gradebook
from ..record.events import actor, transaction
from .watch import Watch


def who_launched(watch: Watch, launch: Launch) -> str:
    """A student's id, or a name on the staff. Raises Refused."""
    known, member, place = watch.roll.lti, launch.member, launch.place
    assert known.platform
    ours = (known.platform.deployment_id, known.platform.context_id)
    name = f"{member.name[:40]} (LMS {member.user[:12]})".strip()
    actor.set(name)
    if not launch.role or (launch.picking and launch.role != "staff"):
        raise Refused("role")
    if (place.deployment_id, place.context_id) != ours:
        if ours[1] or ours[0] not in ("", place.deployment_id):
            raise Refused("foreign")
        # A registration serves the whole LMS, so a teacher of any course may arrive first.
        if launch.role == "staff":
            _note(watch, replace(launch, column=""))
        raise Refused("unconfirmed")
    _note(watch, launch)
    if launch.role == "student":
        if not (student := known.students.get(member.user) or admit(watch.course, member)):
            raise Refused("held")
        return student
    if name not in watch.roll.staff:
        with open_gradebook(watch.course, backup=False) as db, transaction(db):
            access.set_staff(db, name, admitted=True)
    return name


def _note(watch: Watch, launch: Launch) -> None:
    known = watch.roll.lti
    old = known.places.get((launch.place.deployment_id, launch.place.context_id), (None, ""))[0]
    # A request to pick an assignment does not name every service.
    place = replace(old or launch.place, **{key: value for key, value in vars(launch.place).items() if value})
    new_column = launch.column and launch.assignment and known.columns.get(launch.column) != launch.assignment
    if place != old or new_column:
        with open_gradebook(watch.course, backup=False) as db, transaction(db):
            if place != old:
                known.add(db, "place", place=vars(place))
            if new_column:
                known.add(db, "column", address=launch.column, name=launch.assignment)
