"""Groups a download's files into attempts, by the way each LMS names them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

from ..course.deadlines import parse_moment
from ..course.submission import BOOKKEEPING, SECRET, TIMESTAMP, Receipt, Submission
from ..errors import Refusal
from ..record.students import Key
from .download import Member, list_download, peek

_START = r"(?:^|/)"
_MOODLE = re.compile(
    rf"{_START}(?P<prefix>[^/]*?_(?P<id>\d+)_assignsubmission_)(?P<kind>[a-z]+)(?P<glue>_?/|_)(?P<name>.+)"
)
_BLACKBOARD = re.compile(
    rf"{_START}(?P<prefix>(?P<head>[^/]+?_[^/]+?)_[^_/\d]+_(?P<time>\d{{4}}(?:-\d\d){{5}}))(?:_(?P<name>.+)|\.txt$)"
)
_CANVAS = re.compile(
    rf"{_START}(?P<prefix>(?!\d+_)[^/]*?(?P<late>_LATE|_late)?_(?P<id>\d+)_(?:(?P<file>\d+)_|(?=(?:text|link)\.html$)))"
    r"(?P<name>.+)"
)


@dataclass
class Attempt:
    receipt: Receipt
    keys: list[Key]  # the student is known by one of these, or the attempt cannot be attributed
    sure_id: str = ""  # the id of a student who is on no list, where the download states one
    time: datetime | None = None
    members: list[tuple[str, Member]] = field(default_factory=list)  # under their original names
    secret: bytes = b""  # lets a student fetch feedback from the exchange
    loose: bool = False  # one file, to be joined with the student's other loose files
    owner: str = ""  # the account that wrote it into the exchange


def from_download(members: list[Member], assignment: str, zone: tzinfo) -> Iterator[Attempt]:
    moodle: dict[str, Attempt] = {}
    blackboard: defaultdict[str, list[tuple[re.Match[str], Member]]] = defaultdict(list)
    canvas: defaultdict[str, list[tuple[re.Match[str], Member]]] = defaultdict(list)
    for member in members:
        if match := _MOODLE.search(member.path):
            receipt = Receipt("Moodle", match["prefix"] + "file" + match["glue"] * (match["kind"] == "file"))
            attempt = moodle.setdefault(match["id"], Attempt(receipt, [("moodle", match["id"])]))
            attempt.receipt = receipt if match["kind"] == "file" else attempt.receipt
            attempt.members.append((match["name"], member))
        elif (match := _BLACKBOARD.search(member.path)) and _blackboard_time(match, zone):
            blackboard[match["prefix"]].append((match, member))
        elif match := _CANVAS.search(member.path):
            canvas[match["id"]].append((match, member))
        else:
            yield _from_plain_file(member, assignment)
    yield from moodle.values()
    for files in blackboard.values():
        yield _from_blackboard(files, zone)
    for files in canvas.values():
        yield from _from_canvas(files)


def _from_canvas(files: list[tuple[re.Match[str], Member]]) -> list[Attempt]:
    """Files are numbered as they arrive, and Canvas renames a second `a.ipynb` to `a-1.ipynb`."""
    attempts: list[Attempt] = []
    names: set[str] = set()
    for match, member in sorted(files, key=lambda file: int(file[0]["file"] or 0)):
        name, late = re.sub(r"-\d+(\.\w+)$", r"\1", match["name"]), bool(match["late"])
        if not attempts or name in names or late != attempts[-1].receipt.late:
            names.clear()
            order = int(match["file"]) if match["file"] else None
            attempts.append(
                Attempt(Receipt("Canvas", match["prefix"], late, order), [("canvas", match["id"])])
            )
        names.add(name)
        attempts[-1].members.append((match["name"], member))
    return attempts


def _blackboard_time(match: re.Match[str], zone: tzinfo) -> datetime | None:
    try:
        return parse_moment(datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S"), zone)
    except (ValueError, OverflowError):
        return None


def _from_blackboard(files: list[tuple[re.Match[str], Member]], zone: tzinfo) -> Attempt:
    """The title and the user name may both hold underscores; the receipt says where one ends."""
    first = files[0][0]
    parts = first["head"].split("_")
    logins = ["_".join(parts[start:]) for start in range(1, len(parts))]
    for match, member in files:
        if not match["name"] and len(logins) > 1:
            line = peek(member).decode(errors="replace").partition("\n")[0]
            logins = [login for login in logins if f"({login})" in line] or logins
    return Attempt(
        Receipt("Blackboard", first["prefix"] + "_"),
        [("id", login) for login in logins],
        logins[0] if len(logins) == 1 else "",
        _blackboard_time(first, zone),
        [(match["name"] or "receipt.txt", member) for match, member in files],
    )


def _from_plain_file(member: Member, assignment: str) -> Attempt:
    """Any word of the path may be the student. A short number counts only where a name begins with it."""
    text = re.sub(rf"{re.escape(assignment)}|\(\d+\)|\.\w+$", " ", member.path, flags=re.IGNORECASE)
    words = {*re.split(r"[/_\s]", text), *re.split(r"[\W_]", text), *re.findall(r"\d{5,}", text)}
    words = {word for word in words if not word.isdigit() or len(word) >= 5}
    words |= {part.strip() for part in text.split("/")} | {*re.findall(r"(?:^|/)(\d+)[_ -]", text)}
    numbers = {*re.findall(r"(?:^|/)(\d{4,})(?=[_ ]|/[^\d]|$)", text)}
    sure = numbers.pop() if len(numbers) == 1 else ""
    return Attempt(
        Receipt("folder"),
        [("id", word) for word in words if word],
        sure,
        members=[(member.path, member)],
        loose=True,
    )


def from_collected(folder: Path, members: list[Member], zone: tzinfo) -> Attempt:
    """An attempt that was collected before, or some of its files, with its time and its LMS's names."""
    before = Submission.read(folder)
    try:
        time = before.time(zone)
    except ValueError as error:
        raise Refusal(f"{folder / TIMESTAMP}: {error}") from None
    files = [(member.path, member) for member in members if member.path not in BOOKKEEPING]
    return Attempt(before.receipt, [], time=time, members=files, secret=before.bookkeeping.get(SECRET, b""))


def from_exchange(inbound: Path, assignment: str, zone: tzinfo) -> Iterator[Attempt]:
    """nbgrader's submit names each folder STUDENT+ASSIGNMENT+TIME+RANDOM."""
    for folder in sorted(inbound.iterdir()):
        student, found, rest = folder.name.partition(f"+{assignment}+")
        if not found or folder.is_symlink() or not folder.is_dir():
            continue
        attempt = Attempt(Receipt("exchange"), [("id", student)], student)
        try:
            members = list_download(folder)
        except (OSError, Refusal):  # reading this member fails too, so the folder is listed as not collected
            members = [Member(folder.name, 0, folder.read_bytes)]
        try:
            attempt.time = parse_moment(re.sub(r"\+[\w-]{12}$", "", rest), zone)
            attempt.owner = folder.owner()
        except KeyError:  # an account without a name
            pass
        except ValueError:  # not made by nbgrader, so a TA decides
            attempt.keys, attempt.sure_id = [], ""
        for member in members:
            if member.path == SECRET:
                attempt.secret = peek(member)
            elif member.path != TIMESTAMP:
                attempt.members.append((member.path, member))
        yield attempt
