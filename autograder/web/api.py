"""The two calls for a terminal. They take a token and no cookie, so no other site can make them."""

import math
from typing import Any

from flask import Blueprint, g, request, url_for

from ..live.portal import as_scores_object
from .context import language, portal, sent_files, student_with

api = Blueprint("api", __name__, url_prefix="/api")


def _student() -> str:
    given = request.authorization
    return student_with(given.token or "" if given and given.type == "bearer" else "")


@api.post("/assignments/<name>/attempts")
def hand_in(name: str) -> tuple[dict[str, Any], int, dict[str, str]]:
    student = _student()
    sent = sent_files(student)
    sure, allowed = request.form.get("anyway") == "yes", request.form.get("late") != "no"
    upload = portal().hand_in(student, name, sent, g.arrived, sure, math.inf if allowed else 0)
    timing = portal().terms(student, name, upload.time).timing
    receipt = {
        "id": upload.id,
        "submitted_at": upload.time.isoformat(),
        "files": upload.files,
        "late_percent": round(100 * timing.share, 6),
    }
    return receipt, 201, {"Location": url_for("api.attempt", key=upload.id)}


@api.get("/attempts/<key>")
def attempt(key: str) -> dict[str, Any]:
    return as_scores_object(portal().verdict(_student(), key), language())
