"""Traces a failed check to the first thing that went wrong, and says whether that may have been our doing."""

import json
import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import PureWindowsPath
from unicodedata import normalize

from rapidfuzz.distance import OSA

from ...messages import Message
from ..kernel.paths import is_named_in
from ..running.outcome import Incident, Outcome

_OURS = ("autograder", "source_core", "spingrade", "test_checks")  # no student's Jupyter has them either
_HELD = ("process", "network", "input", "uncopied", "object", "suspect", "credit", "rewritten", "callback")
_HELD_WITH_DETAIL = ("refused", "shell", "command", "library", "unhandled", "argument", "crash", "hardware")
# A missing module that is one slip of the finger from these, or lies inside one, is a typo.
_COMMON = (
    *("numpy", "scipy", "matplotlib", "math", "random", "itertools", "functools", "collections"),
    *("fractions", "statistics"),
)
_REAL_NEIGHBOURS = ("scapy", "scipp", "bumpy", "gumpy", "imath", "path")
# What students' versions of Python and of the common libraries have, and ours may not.
_COMES_AND_GOES = re.compile(
    r"""itertools\.batched | math\.(sumprod|fma|fmax|fmin|isnormal|signbit) | random\.binomialvariate
      | statistics\.kde\w* | typing\.(override|TypeIs|ReadOnly|TypeAliasType) | copy\.replace
      | warnings\.deprecated | pathlib\.PosixPath\.(walk|copy|move) | builtins\.int\.is_integer
      | os\.process_cpu_count | collections\.(Iterable|Mapping|Callable|Sequence)
      | numpy\.(trapz|trapezoid|in1d|row_stack|float_?|int|bool8?|complex_?|object|str|NaN|NAN|Inf|Infinity
               |infty|NINF|PINF|product|cumproduct|alltrue|sometrue|round_|mat|math|asfarray|asscalar|msort
               |unicode_|concat|a(cos|sin|tan)h?|atan2|pow|astype|vecdot|matvec|vecmat|matrix_transpose
               |permute_dims|unstack|cumulative_sum|cumulative_prod|bitwise_count
               |unique_(all|counts|values|inverse)|ndarray\.(ptp|itemset|tostring|mT)
               |linalg\.(vector_norm|matrix_norm|outer|matmul|trace|diagonal))
      | scipy\.(misc(\.\w+)?|integrate\.(simps|trapz|cumtrapz|quadrature|romberg)|interpolate\.interp2d
               |differentiate|linalg\.(tri[ul]?|kron|pinv2)|special\.sph_harm\w*|stats\.binom_test
               |signal\.(gaussian|hann|cwt))
      | pandas\.(DataFrame|Series)\.(append|iteritems|applymap|map) | matplotlib\.cm\.(get|register)_cmap""",
    re.VERBOSE,
)


def explain(outcome: Outcome, files: Collection[str], given: str = "") -> tuple[Message, Message | None]:
    """What to tell the student about a failed check, and why to hold the work, if it must be.

    `given` is the instructor's code. A path that it looks for is missing for the model answer too.
    """
    assert outcome.failure
    failure, symptom = outcome.failure, outcome.failure.message
    name = symptom.details["name"]
    troubles = sorted(failure.troubles, key=lambda trouble: trouble.order)
    incidents = [incident for trouble in troubles for incident in trouble.incidents] + [*outcome.incidents]
    incidents = [
        (kind, what) for kind, what in incidents if not (kind == "sought" and is_named_in(what, given))
    ]
    failed = next((trouble for trouble in troubles if trouble.error), None)
    first = failed.error if failed else None
    # A name that nothing ever tried to define is a typo, whatever else went differently here.
    is_typo = failed.is_typo if failed else symptom.kind == "raised" and failure.is_typo
    hold = None if is_typo else _hold(incidents, files)
    if not first:
        place = {} if symptom.kind == "undefined" else failure.place
        return Message(symptom.kind, place | symptom.details), hold
    details = first.details | {"name": name}
    own_place = failure.place
    if first.kind == "stub" and own_place.items() <= first.details.items():
        return Message("stub", details), hold
    if symptom.kind in ("undefined", "stub") and own_place.get("cell") == details.get("cell"):
        return Message(first.kind, details | {"defining": True}), hold
    if not failure.missing and symptom.kind != "stub":  # it may be a second mistake, and not an after-effect
        details["then"] = vars(symptom)
    return Message(first.kind, details | {"earlier": True}), hold


def _hold(incidents: Iterable[Incident], files: Collection[str]) -> Message | None:
    holds = [hold for kind, what in incidents if (hold := _as_hold(kind, what, files))]
    # A refused call is the vaguest way to say that a process or the network was refused.
    return min(holds, key=lambda hold: hold.kind in ("held_call", "held_refused"), default=None)


def _as_hold(kind: str, what: str, files: Collection[str]) -> Message | None:
    """The hold for an incident, or None if it would have happened in the student's own Jupyter too."""
    if kind == "module" and what.startswith("google.colab"):
        return Message("held_colab")
    if kind in ("module", "attribute") and _COMES_AND_GOES.fullmatch(what):
        return Message("held_version", {"what": what})
    if kind == "changed":
        return Message("held_version", {"what": what})
    if kind == "module" and not _is_own_mistake(what):
        return Message("held_module", {"what": what})
    if kind == "syntax" and (version := _python_needed(what)):
        return Message("held_syntax", {"what": version})
    if kind == "sought" or (kind == "absent" and _may_exist_at_home(what, files)):
        return Message("held_path", {"what": what})
    if kind in _HELD:
        return Message(f"held_{kind}")
    if kind == "refused" and not what:
        return Message("held_call")
    if kind in _HELD_WITH_DETAIL:
        return Message(f"held_{kind}", {"what": what})
    return None


def _is_own_mistake(module: str) -> bool:
    top = module.partition(".")[0]
    slip = top not in _REAL_NEIGHBOURS and any(OSA.distance(top.lower(), common) <= 1 for common in _COMMON)
    return slip or top in (*_OURS, "np", "plt")


def _may_exist_at_home(path: str, files: Collection[str]) -> bool:
    """Whether a missing path is absolute, or is one of the files as Windows or macOS would accept it."""

    def key(name: str) -> str:  # an LMS or a browser renames a second data.csv to data-1.csv or data (1).csv
        return re.sub(
            r"(-\d+| ?\(\d+\))(?=\.\w+$)", "", normalize("NFC", PureWindowsPath(name).name).casefold()
        )

    return bool(PureWindowsPath(path).anchor) or key(path) in map(key, files)


@lru_cache(maxsize=64)
def _python_needed(code: str) -> str:
    """The later Python, if any, in which this code is valid. ruff knows the syntax of them all."""
    from ruff import find_ruff_bin

    ours = f"py{sys.version_info.major}{sys.version_info.minor}"
    options = [
        "--isolated",
        "--no-cache",
        "--select=E902",
        f"--target-version={ours}",
        "--output-format=json",
    ]
    done = subprocess.run([find_ruff_bin(), "check", *options, "-"], input=code.encode(), capture_output=True)
    findings = json.loads(done.stdout) if done.returncode == 1 else []
    added = [re.search(r"syntax was added in Python 3\.(\d+)", finding["message"]) for finding in findings]
    return f"3.{max(int(match[1]) for match in added if match)}" if added and all(added) else ""
