"""Students who lost points in the same way."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..course.results import Mark
from ..language import MARK, pick
from ..messages import Message
from ..record.standing import Line, Standing

_ALIKE = {  # what each kind of failure is called when several students share it
    "undefined": "The answer is not defined [ko] 답이 정의되어 있지 않음",
    "no_return": "Returns None: probably prints the result, or lacks a return"
    " [ko] None을 반환함: 출력만 하거나 return을 빠뜨린 듯함",
    "is_none": "The value is None [ko] 값이 None임",
    "not_function": "A value has replaced the function [ko] 함수 자리에 다른 값을 대입함",
    "wrong_type": "The wrong type: {got} [ko] 자료형이 틀림: {got}",
    "wrong_shape": "The wrong shape [ko] 결과의 모양이 틀림",
    "ragged": "Rows of different lengths [ko] 행의 길이가 서로 다름",
    "not_finite": "NaN or infinity in the result [ko] 결과에 NaN이나 무한대가 있음",
    "raised": "{error} {text} [ko] {error} {text}",
    "did_not_raise": "Does not raise {error} [ko] {error} 오류를 내지 않음",
    "told": "{words} [ko] {words}",
    "out_of_time": "Runs out of time [ko] 제한 시간을 넘김",
    "waited": "Sleeps or waits too long [ko] 너무 오래 멈춰 있음",
    "memory": "Runs out of memory [ko] 메모리 한도를 넘김",
    "crashed": "Exits or crashes Python [ko] 파이썬이 종료됨",
}


@dataclass
class Group:
    title: str
    detail: str = ""
    kind: str = ""  # of a hold
    about: dict[str, None] = field(default_factory=dict)  # the answers or checks concerned
    members: dict[str, tuple[Standing, Message | None]] = field(
        default_factory=dict
    )  # each with their failure


def known_mistakes(standings: Sequence[Standing], language: str) -> list[Group]:
    found: dict[Hashable, Group] = {}
    for standing, _, mark in _failures(standings):
        if mark.mistake:
            title = pick(mark.mistake, language)
            if language == "ko" and MARK not in mark.mistake and MARK in mark.hint:
                title = title.partition(":")[0]  # its label has no translation, and the hint says as much
            group = found.setdefault((mark.mistake, mark.hint), Group(title, pick(mark.hint, language)))
            group.members[standing.person.id] = standing, None
    return _ranked(found.values(), 1)


def shared_errors(standings: Sequence[Standing], language: str) -> list[Group]:
    """Errors and wrong kinds of result, whichever answers they struck."""
    found: dict[Hashable, Group] = {}
    for standing, _, mark in _failures(standings):
        if mark.message.kind in _ALIKE and not mark.mistake:
            details = mark.message.details | {"words": pick(mark.message.details.get("words", ""), language)}
            if details.get("text"):
                details["error"] += ":"
            title = pick(_ALIKE[mark.message.kind], language).format(**details).rstrip(": ")
            group = found.setdefault(re.sub(r"\b\d[\d.]*", "0", title), Group(title))
            group.about[details["name"]] = None
            group.members.setdefault(standing.person.id, (standing, mark.message))
    return _ranked(found.values(), 2)


def shared_results(standings: Sequence[Standing], language: str) -> list[Group]:
    alike: defaultdict[tuple[str, str], list[Standing]] = defaultdict(list)
    for standing, line, mark in _failures(standings):
        if mark.signature and mark.message.kind not in _ALIKE:
            alike[line.item.title, mark.signature].append(standing)
    found: dict[Hashable, Group] = {}  # one mistake that fails several checks is listed once
    for (title, _), students in alike.items():
        group = Group("", members={s.person.id: (s, None) for s in students})
        found.setdefault(tuple(group.members), group).about[pick(title, language)] = None
    return _ranked(found.values(), 2)


def holds(standings: Sequence[Standing], language: str) -> list[Group]:
    """In English each title is a sentence that begins with its count: "7 students import seaborn"."""
    found: defaultdict[tuple[str, str], dict[str, tuple[Standing, Message | None]]] = defaultdict(dict)
    for standing in standings:
        for hold in standing.holds:
            found[hold.kind, hold.details.get("what", "")][standing.person.id] = standing, None
    groups = []
    for (kind, what), members in found.items():
        many = len(members) > 1
        cause = Message(kind, {"what": what} | ({"s": "", "ies": "y"} if many else {})).text(language)
        subject = "{0} students {1}." if many else "{0} student {1}."
        title = pick(f"{subject} {MARK} {{0}}명: {{1}}.", language).format(len(members), cause)
        groups.append(Group(title, kind=kind, members=members))
    return _ranked(groups, 1)


def _failures(standings: Sequence[Standing]) -> Iterator[tuple[Standing, Line, Mark]]:
    for standing in standings:
        for line in standing.lines:
            if line.mark and line.mark.failed and not line.hold:
                yield standing, line, line.mark


def _ranked(groups: Iterable[Group], fewest: int) -> list[Group]:
    return sorted((group for group in groups if len(group.members) >= fewest), key=lambda g: -len(g.members))
