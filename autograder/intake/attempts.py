"""Turns a download, the exchange or a folder of the course's own into attempts."""

import getpass
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path

from .. import lms
from ..course.deadlines import parse_moment
from ..course.submission import SECRET, TIMESTAMP, Receipt, Submission
from ..errors import Refusal
from ..lms.common import Attempt, DownloadedFile, Known, Named
from ..record.students import Directory, is_folder_name
from .download import list_download

FOLDER = "folder"  # the source of files that no LMS has named


def from_download(members: list[DownloadedFile], assignment: str, known: Known) -> list[Attempt]:
    named, loose = defaultdict[str, Named](list), []
    for member in members:
        matches = ((name, each.FILES.search(member.path)) for name, each in lms.EVERY.items())
        if found := next(((name, match) for name, match in matches if match), None):
            named[found[0]].append((found[1], member))
        else:
            loose.append(member)
    attempts = [
        attempt for name, files in named.items() for attempt in lms.EVERY[name].attempts(files, known)
    ]
    return attempts + _from_plain_files(loose, assignment, known.directory)


def _from_plain_files(members: list[DownloadedFile], assignment: str, directory: Directory) -> list[Attempt]:
    """Files have no order here, so all of a student's are one attempt. The others stay apart, by folder."""
    shared = os.path.commonpath([os.path.dirname(member.path) for member in members] or [""])
    attempts: dict[tuple[str, str], Attempt] = {}
    for member in members:
        inner = member.path.removeprefix(shared).lstrip("/")
        student, why = _named_in(inner, assignment, directory)
        if shared and why == _NOBODY:  # the one folder may be the student's, rather than the download's
            student, why = _named_in(member.path, assignment, directory)
        key = student, "" if student else inner.partition("/")[0]
        attempt = attempts.setdefault(key, Attempt(Receipt(FOLDER), [], [student] if student else [], why))
        attempt.members.append((member.path, member))
    return [*attempts.values()]


_NOBODY = "its name holds no known student number or user name"


def _named_in(path: str, assignment: str, directory: Directory) -> tuple[str, str]:
    """The student, or why not. Any word may be one; a short number only where a name begins with it."""
    text = re.sub(rf"{re.escape(assignment)}|\(\d+\)|\.\w+$", " ", path, flags=re.IGNORECASE)
    long_numbers = {*re.findall(r"\d{5,}", text)}
    words = {word for word in (*re.split(r"[/_\s]", text), *re.split(r"[\W_]", text)) if not word.isdigit()}
    words |= (
        long_numbers | {part.strip() for part in text.split("/")} | {*re.findall(r"(?:^|/)(\d+)[_ -]", text)}
    )
    known = {word: student for word in words if word for student in directory.find([("id", word)])}
    if len(found := {*known.values()}) > 1:
        return "", f"its name fits several students: {', '.join(sorted(found))}"
    # A user name may be a common name too, so a number that is nobody's speaks against it.
    strange = [number for number in sorted(long_numbers) if not any(number in word for word in known)]
    if found and strange and not any(re.search(r"\d{4}", word) for word in known):
        return (
            "",
            f"its name fits {found.pop()}, but also holds {strange[0]}, which is no known student's number",
        )
    leading = {*re.findall(r"(?:^|/)(\d{4,})(?=[_ ]|/[^\d]|$)", text)}
    if not found and not directory.has_roster and len(leading) == 1:
        found = set(filter(is_folder_name, leading))
    return (found.pop(), "") if found else ("", _NOBODY)


def from_collected(folder: Path, chosen: Path, zone: tzinfo, earlier: bool) -> Attempt:
    """An attempt that was collected before, or the `chosen` part of it, with its time and its LMS's names."""
    before = Submission.read(folder)
    receipt = replace(before.receipt, doubt="")
    try:
        time = before.time(zone)
    except ValueError as error:
        raise Refusal(f"{folder / TIMESTAMP}: {error}") from None
    if earlier and receipt.participant:  # the worksheet now speaks of a later attempt
        time = time or (parse_moment(receipt.listed, zone) if receipt.listed else None)
        receipt = replace(receipt, participant="")
    # Read now, since its folder may be moved before it is filed.
    own = {name: data for name, data in before.files.items() if (folder / name).is_relative_to(chosen)}
    if not own:
        raise Refusal(f"{chosen} holds no files that can be read.")
    files = [(name, DownloadedFile(name, len(data), partial(bytes, data))) for name, data in own.items()]
    return Attempt(receipt, files, time=time, secret=before.bookkeeping.get(SECRET, b""))


def from_exchange(inbound: Path, assignment: str, known: Known) -> Iterator[Attempt]:
    """nbgrader's submit names each folder STUDENT+ASSIGNMENT+TIME+RANDOM."""
    for folder in sorted(inbound.iterdir()):
        login, found, rest = folder.name.partition(f"+{assignment}+")
        if not found or folder.is_symlink() or not folder.is_dir():
            continue
        attempt = Attempt(Receipt("exchange", order=int(folder.stat().st_mtime)), [])
        try:
            members = list_download(folder)
        except (OSError, Refusal) as error:
            members, attempt.receipt = [], replace(attempt.receipt, problem=str(error))
        attempt.members = [
            (member.path, member) for member in members if member.path not in (SECRET, TIMESTAMP)
        ]
        for member in members:
            if member.path == SECRET and member.size < 1000:
                with suppress(Refusal):
                    attempt.secret = member.read()
        written = re.sub(r"\+[\w-]{12}$", "", rest)
        try:
            attempt.time = parse_moment(written, known.zone)
        except ValueError:
            attempt.unreadable_time = written
        attempt.owners, attempt.why = _handed_in_by(login, folder, known.directory)
        yield attempt


def _handed_in_by(login: str, folder: Path, directory: Directory) -> tuple[list[str], str]:
    """Anybody can write any name into the exchange, but not as another account."""
    try:
        account = folder.owner()
    except KeyError:  # an account without a name
        account = ""
    student = directory.student(login) or login
    if not is_folder_name(student) or (directory.has_roster and not account and not directory.student(login)):
        return [], _NOBODY
    if account in ("", getpass.getuser(), login):
        return [student], ""
    why = f"it claims to be from {login}, but the account {account} handed it in"
    return [student] if directory.student(account) in ("", student) else [], why
