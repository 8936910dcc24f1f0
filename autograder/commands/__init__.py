"""One function for each command: call, then print. Each imports what only it needs."""

from .grading import accept, collect, extend, grade, late, override, roster, try_one, withdraw
from .results import feedback, history, report, scores
from .site import links, lti, publish, serve
from .teaching import demo, init, new, release, verify

__all__ = [
    "accept",
    "collect",
    "demo",
    "extend",
    "feedback",
    "grade",
    "history",
    "init",
    "late",
    "links",
    "lti",
    "new",
    "override",
    "publish",
    "release",
    "report",
    "roster",
    "scores",
    "serve",
    "try_one",
    "verify",
    "withdraw",
]
