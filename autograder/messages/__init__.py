"""Everything that is said about a result, in English and Korean.

A result stores a key and its details, and is put into words when shown, in the course's language. Stored
results outlive releases, so a key is never removed. No message holds an expected value: even a difference
is given only as a power of ten.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from ..language import pick
from . import checks, site, submissions

TEXTS = checks.TEXTS | submissions.TEXTS | submissions.HOLDS | site.TEXTS
BREAKDOWNS = ("out_of_time", "waited", "memory", "crashed", "disk", "too_many_threads", "garbled")
_RENAMED = {"None": "no_return", "ragged list": "ragged"}  # types that earlier results stored as "wrong_type"


@dataclass(frozen=True)
class Message:
    """If a failure began elsewhere, the details hold `defining` or `earlier`, and `then` for its effect."""

    kind: str
    details: dict[str, Any] = field(default_factory=dict)

    def text(self, language: str, advice: bool = True) -> str:
        def part(key: str, *values: object, **details: object) -> str:
            return pick(checks.PARTS[key], language).format(*values, **details)

        kind, details = self.kind, {"place": "", "s": "s", "ies": "ies", **self.details}
        topic = details.get("got") if kind == "wrong_type" else details.get("error", details.get("wanted"))
        sentences = []
        for opening, subject in (("defining", "that_cell"), ("earlier", "that_code")):
            if details.get(opening):
                sentences.append(part(opening, **details))
                details["name"] = part(subject)
        if details.get("line"):
            details["place"] = (" " if language == "en" else "") + part("place", **details)
        if kind in ("test_failed", "test_raised"):
            quoted = details["test"]
            details["test_is"] = part(
                "hidden_test" if not quoted else "a_test" if "error" in details else "visible_test"
            )
            details["test"] = f": {quoted}" if quoted else "."
            details["why"] = ("." if quoted else "") + part(details["why"]) if details.get("why") else ""
        if kind in ("raised", "test_raised"):
            said = details.get("text", "").rstrip()
            details["text"] = f": {said.removesuffix('.')}." if said else "."
        elif kind == "told":
            details["words"] = pick(details["words"], language)
        elif kind == "wrong_shape":
            details |= {key: _shape(details[key], language) for key in ("got", "wanted")}
        elif kind == "wrong_type":
            kind, details["got"] = _RENAMED.get(details["got"], kind), details["got"] or part("other_type")
        sentences.append(pick(TEXTS[kind], language).format(**details).rstrip())
        if advice and (choices := checks.ADVICE.get(kind)):
            sentences.append(pick(choices.get(str(topic), choices[""]), language))
        if effect := self.details.get("then"):
            sentences.append(Message(**effect).text(language, advice=False))
        return " ".join(sentences)


def _shape(written: str, language: str) -> str:
    sizes = re.findall(r"\d+", written)
    key = (
        dict(enumerate(("one_number", "numbers", "table"))).get(len(sizes), "array")
        if written
        else "other_shape"
    )
    return pick(checks.PARTS[key], language).format(*sizes, shape=written)


def printable(text: str, limit: int | None = None) -> str:
    """Untrusted text as one line that cannot drive a terminal."""
    if limit and len(text) > limit:
        text = text[:limit] + "…"
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
