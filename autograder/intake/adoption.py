"""Makes a spingrade course of an nbgrader one: its sources, students, dates, submissions and manual marks."""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path

from ..course.assignment import AUTOTESTS, FOOTER, HEADER
from ..course.folder import CONFIG, Course
from ..course.scaffold import course_files, require_empty
from ..course.settings import Limits, is_plain_name
from ..course.submission import TIMESTAMP, Submission, format_timestamp
from ..errors import Refusal
from ..notebook.cells import Unreadable, points_of, read_cells
from ..record import events
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import UNKNOWN_ATTEMPT, add_attempt
from ..record.students import Person, is_folder_name, save_person
from ..storage import walk, write_file, write_files
from .nbgrader_course import NbgraderCourse, read_time

_MARKERS = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearSolutions.end_solution_delimeter": "END SOLUTION",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearHiddenTests.end_test_delimeter": "END HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "ClearMarkScheme.end_mark_scheme_delimeter": "END MARK SCHEME",
}
_IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]  # nbgrader's default
_NOT_TAKEN = {
    "Autograde.exclude_overwriting": "work that scores more with its own copy of a released file is held",
    "AssignLatePenalties.plugin_class": f"set `late` in {CONFIG}",
    "ClearSolutions.code_stub": "new releases have the standard placeholder",
    "ClearSolutions.text_stub": "new releases have the standard placeholder",
}


@dataclass
class Adopted:
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def adopt(root: Path, source: Path, language: str) -> Adopted:
    """All of it or nothing: the course is built beside `root`, and then moved there."""
    require_empty(root)
    if (source / CONFIG).exists():
        raise Refusal(f"{source} is a spingrade course already. To have a second, copy its folder.")
    old, root = NbgraderCourse(source), root.resolve()
    if root.is_relative_to(old.root):
        raise Refusal(
            f"{root} lies inside the old course, which is to stay as it is. Choose a folder outside."
        )
    draft = root.with_name(f"._new_{root.name}_{os.getpid()}")
    try:
        adopted = _Adoption(old, draft).run(language)
        if root.exists():  # it may hold a .git
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == CONFIG):
                if not (root / entry.name).exists():
                    entry.rename(root / entry.name)
        else:
            draft.rename(root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return adopted


class _Adoption:
    def __init__(self, old: NbgraderCourse, root: Path) -> None:
        self._old, self._root, self._done = old, root, Adopted()
        self._names: dict[str, str] = {}  # the new name of each assignment that was taken
        self._digests: dict[tuple[str, str], str] = {}  # of each attempt that nbgrader last graded

    def run(self, language: str) -> Adopted:
        for (name, _), folder in self._old.folders("source").items():
            self._take_assignment(name, folder)
        self._take_shared_files()
        write_files(self._root, course_files(language, self._settings()))
        course = Course.open(self._root)
        with open_gradebook(course) as db, transaction(db):
            self._take_students(db)
            self._take_submissions(course, db)
            self._take_entries(course, db)
        for setting, instead in _NOT_TAKEN.items():
            if self._old.setting(setting):
                self._done.notes.append(f"{setting} has no counterpart here: {instead}.")
        return self._done

    def _take_assignment(self, name: str, folder: Path) -> None:
        ignored, wanted = (
            self._old.setting(f"CourseDirectory.{k}", v)
            for k, v in (("ignore", _IGNORED), ("include", ["*"]))
        )
        files = {}
        for path, file in walk(folder, follow_links=True):
            parts = path.split("/")
            withheld = any(fnmatch(part, each) for part in parts for each in ignored)
            withheld |= not (path.endswith(".ipynb") or any(fnmatch(parts[-1], each) for each in wanted))
            if "hidden" in map(str.lower, parts) and not withheld:
                self._done.notes.append(
                    f"{name}/{path} lies in hidden/, so it is not released, and test cells cannot read it."
                )
            # pytest passes over a folder called `build`, and none of these files is a check of ours.
            files[f"hidden/build/{path}" if withheld else path] = self._standard(path, file.read_bytes())
        if not any(
            map(
                _has_points,
                (data for path, data in files.items() if "/" not in path and path.endswith(".ipynb")),
            )
        ):
            write_files(self._root / "other" / name, files)
            self._done.notes.append(
                f"{name} has no notebook with points, so it is in other/ and is not graded."
            )
            return
        new = (
            name
            if is_plain_name(name)
            else "".join(c if c.isalnum() else "_" for c in name).strip("_") or "assignment"
        )
        while new != name and ((new, "") in self._old.folders("source") or new in self._names.values()):
            new += "_"
        if new != name:
            self._done.notes.append(f"{name} is called {new} here.")
        self._names[name] = new
        write_files(self._root / "solutions" / new, files)
        self._done.counts["assignments"] += 1

    def _standard(self, path: str, data: bytes) -> bytes:
        """With the standard markers in place of the course's own, which would otherwise be released."""
        for setting, marker in _MARKERS.items() if path.endswith(".ipynb") else ():
            if (own := self._old.setting(setting, marker)) not in marker and marker not in own:
                for spelling in {json.dumps(own, ensure_ascii=each)[1:-1] for each in (True, False)}:
                    data = data.replace(spelling.encode(), f"### {marker}".encode())
        return data

    def _take_shared_files(self) -> None:
        shared = {
            HEADER: self._old.setting("IncludeHeaderFooter.header"),
            FOOTER: self._old.setting("IncludeHeaderFooter.footer"),
            AUTOTESTS: self._old.setting("InstantiateTests.autotest_filename", AUTOTESTS),
        }
        for new, name in shared.items():
            if name and (path := self._old.path(name)).is_file():
                write_file(self._root / new, self._standard(new, path.read_bytes()))
            elif name and new != AUTOTESTS:
                self._done.notes.append(f"{name}, which its settings name, does not exist.")
        (self._root / "solutions").mkdir(parents=True, exist_ok=True)

    def _settings(self) -> dict[str, object]:
        old = self._old

        def written(moment: datetime | None) -> str | None:
            return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else None

        def schedule(name: str) -> dict[str, object]:
            extensions = {student: written(moment) for student, moment in old.extensions(name).items()}
            return {"due": written(old.due_dates.get(name))} | (
                {"extensions": extensions} if extensions else {}
            )

        zero = old.setting("LateSubmissionPlugin.penalty_method") == "zero"
        if old.penalised and zero:
            whose = ", ".join(sorted(f"{student} ({name})" for name, student in old.penalised)[:12])
            self._done.notes.append(
                f"Late work scores 0, marks by hand included, which nbgrader let stand if they came after"
                f" autograding: {whose}. `spingrade late --waive` takes no penalty."
            )
        elif old.penalised:
            self._done.notes.append(
                f"Its gradebook has late penalties by a rule that is not known. Set `late` in {CONFIG}."
            )
        timeout = old.setting(
            "Execute.timeout", old.setting("ExecutePreprocessor.timeout", Limits.cell_seconds)
        )
        seconds = min(max(timeout, Limits.cell_seconds), 3600) if timeout and timeout > 0 else 3600
        course_id = str(old.setting("CourseDirectory.course_id") or old.setting("Exchange.course_id") or "")
        self._done.counts["due dates"] = len(old.due_dates.keys() & self._names)
        return {
            "course_id": course_id if is_plain_name(course_id) else "spingrade",
            "assignments": {new: schedule(name) for name, new in self._names.items()},
            "late": {"grace_minutes": 0, "percent_per_day": 100 if zero else 0, "cap_percent": 100},
            "limits": vars(replace(Limits(), cell_seconds=seconds, wait_seconds=seconds)),
        }

    def _take_students(self, db: Database) -> None:
        for person, lms_id in self._old.people:
            if self._is_usable(person.id):
                keys = [key.casefold() for key in (person.id, person.email, lms_id) if key]
                save_person(db, person, [("id", key) for key in keys])

    def _is_usable(self, student: str) -> bool:
        note = f"The student {student!r} was left out: that id cannot serve as a folder's name."
        if not (usable := is_folder_name(student)) and note not in self._done.notes:
            self._done.notes.append(note)
        return usable

    def _take_submissions(self, course: Course, db: Database) -> None:
        left = Counter[str]()
        for (name, student), folder in (
            self._old.folders("autograded") | self._old.folders("submitted")
        ).items():
            if name not in self._names:
                left[name] += 1
            elif self._is_usable(student):
                target = course.submitted(student, self._names[name])
                target.mkdir(parents=True)
                for path, file in walk(folder):
                    (target / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, target / path)
                time = self._settle_time(target, self._old.graded_at.get((name, student)))
                save_person(db, Person(student))
                add_attempt(db, self._names[name], student, submission := Submission.read(target))
                if time == self._old.graded_at.get((name, student)):
                    self._digests[name, student] = submission.digest
                    self._keep_waiver(db, name, student, time)
                self._done.counts["submissions"] += 1
        self._done.notes += [
            f"{n} submissions of {name} were left out, as it is no assignment here."
            for name, n in left.items()
        ]
        self._done.counts["students"] = db.execute("SELECT count(*) FROM student").fetchone()[0]

    def _keep_waiver(self, db: Database, name: str, student: str, time: datetime | None) -> None:
        """Late work that nbgrader graded without a penalty stays without one."""
        due = self._old.extensions(name).get(student) or self._old.due_dates.get(name)
        if time and due and time > due and (name, student) not in self._old.penalised:
            about = {"digest": self._digests[name, student], "reason": "it had no penalty in nbgrader"}
            events.append(db, "waived", self._names[name], student, value=True, **about)

    def _settle_time(self, folder: Path, graded_at: datetime | None) -> datetime | None:
        """nbgrader takes a time without a zone for UTC, and we for the course's zone, so it is spelt out."""
        path = folder / TIMESTAMP
        stamp = Submission.of({TIMESTAMP: path.read_bytes()}).stamp if path.is_file() else ""
        try:
            time = read_time(stamp) if stamp else graded_at
        except (ValueError, OverflowError):
            return None  # `grade` says so
        if time and not stamp.endswith("UTC"):
            write_file(path, format_timestamp(time))
        return time

    def _take_entries(self, course: Course, db: Database) -> None:
        several = {name: len(course.assignment(new).notebooks) > 1 for name, new in self._names.items()}
        for entry in self._old.entries():
            if entry.assignment in self._names and is_folder_name(entry.student):
                item = f"{entry.notebook}/{entry.cell}" if several[entry.assignment] else entry.cell
                digest = self._digests.get((entry.assignment, entry.student), UNKNOWN_ATTEMPT)
                who = self._names[entry.assignment], entry.student
                events.append(db, entry.kind, *who, item=item, value=entry.value, digest=digest)
                self._done.counts["comments" if entry.kind == "comment" else "manual marks"] += 1


def _has_points(notebook: bytes) -> bool:
    """A damaged one may have, and `verify` will say what is wrong with it."""
    try:
        return any(points_of(cell) for cell in read_cells("", notebook))
    except Unreadable:
        return True
