"""The connection to the LMS."""

from flask import render_template, request

from ...intake import members
from ...live.links import registration_address
from ..context import portal
from .base import Done, course, office, staff


@staff.get("/settings/lms")
def lms() -> str:
    roll = portal().watch.roll
    return render_template(
        "staff/lms.html",
        known=roll.lti,
        address=registration_address(course(), roll.lti),
        label=members.label,
        people=roll.directory.people.values(),
    )


@staff.post("/settings/lms/course")
def confirm_course() -> Done:
    return {"message": f"Connected to {members.confirm_course(course(), request.form['context'])}."}


@staff.post("/settings/lms/roster")
def pull_roster() -> Done:
    return {"message": members.pull_roster(course()).lines[0]}


@staff.post("/settings/lms/join")
def join() -> Done:
    typed = "" if "new" in request.form else request.form["student"].strip() or "?"
    return {"message": f"They are {members.join_by_hand(course(), request.form['user'], typed)} now."}


@staff.post("/<name>/push")
def push(name: str) -> Done:
    office().chores.push(name)
    return {}
