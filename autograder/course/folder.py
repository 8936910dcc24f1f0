"""A course folder: its validated settings, and where everything lives."""

import difflib
import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import Refusal
from ..storage import is_clutter, walk
from .assignment import SHARED, Assignment
from .deadlines import parse_moment, parse_zone
from .settings import LatePolicy, Limits, Platform, Schedule, Settings, is_plain_name

CONFIG, GRADEBOOK = "course_config.py", "gradebook.db"
_OWN = (
    *(CONFIG, GRADEBOOK, "nbgrader_config.py", ".gitignore", ".git", ".locks", "solutions", "source_core"),
    *(
        "assignments",
        "submitted",
        "attempts",
        "unassigned",
        "autograded",
        "backups",
        "autotests.yml",
        "uploads",
        "private",
    ),
)


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path) -> "Course":
        if not (root / CONFIG).is_file():
            raise Refusal(f"{root} has no {CONFIG}. Go to a course, or make one with `spingrade init DIR`.")
        course = cls(root.resolve(), _read_settings(root / CONFIG))
        for name in course.settings.assignments.keys() - set(course.names()):
            raise Refusal(f"{CONFIG}: assignments.{name}: there is no folder solutions/{name}")
        return course

    def names(self, wanted: Sequence[str] = ()) -> list[str]:
        """The wanted assignments, or all of them."""
        known = _folders(self.root / "solutions")
        wanted = [Path(name).name for name in wanted]  # as the shell completes it: solutions/problem11/
        for name in wanted:
            if name not in known:
                raise Refusal(f"There is no assignment {name!r}. This course has: {', '.join(known)}.")
        return list(dict.fromkeys(wanted)) or known

    def assignment(self, name: str) -> Assignment:
        [name] = self.names([name])
        if not is_plain_name(name):
            raise Refusal(f"Rename solutions/{name}: use letters, digits, '-' and '_'.")
        files = {
            path.relative_to(self.root).as_posix(): path.read_bytes()
            for folder in (self.root / "solutions" / name, self.root / "source_core")
            if folder.is_dir()
            for inside, path in walk(folder, follow_links=True)
            if not any(part[0] == "." or part[-1] == "~" for part in inside.split("/"))  # editors' own files
        }
        files |= {path: (self.root / path).read_bytes() for path in SHARED if (self.root / path).is_file()}
        return Assignment(
            name, files, self.settings.seed, self.settings.limits_for(name), self.settings.language
        )

    def students(self) -> list[str]:
        """Those with a folder in submitted/."""
        return _folders(self.root / "submitted")

    def strays(self) -> list[str]:
        """Submitted files that belong to no known student and assignment, and so are not graded."""
        known = {*self.names()}
        top = self.root / "submitted"
        found = [p for entry in top.glob("*") for p in (entry.iterdir() if entry.is_dir() else [entry])]
        found += self.root.glob("unassigned/*/*")
        return sorted(
            str(path.relative_to(self.root))
            for path in found
            if not (is_clutter(path.name) or (path.name in known and path.parent != top))
        )

    def submitted(self, student: str, assignment: str) -> Path:
        return self.root.joinpath("submitted", student, assignment)

    @property
    def exchange(self) -> Path:
        return self.root / Path(self.settings.exchange).expanduser()

    def released(self, assignment: str) -> Path:
        """Where students fetch it from, if it exists. assignments/ also has what is not released yet."""
        return self.exchange / self.settings.course_id / "outbound" / assignment

    @contextmanager
    def lock(self, job: str, wait: bool = True) -> Iterator[None]:
        """Let one command at a time do this job. The kernel drops the lock if its holder dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.root / ".locks" / job)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise Refusal(f"Another command is {job} this course already.") from None
            print(f"Waiting for another command in this course to finish {job}...", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def output(self, path: Path) -> Path:
        """A file that the user asked for, unless writing it would damage the course."""
        target = path.resolve()
        own = [self.exchange, *(self.root / name for name in _OWN)]
        beside = target.parent == self.root and target.name.startswith(GRADEBOOK)
        if beside or any(target.is_relative_to(each.resolve()) for each in own):
            raise Refusal(
                f"{path} is among the course's own files, which no output may replace. Choose another name."
            )
        return path


def selects(pattern: str, student: str) -> bool:
    """Whether nbgrader's --student, an id or a shell pattern, means this student."""
    return student == pattern or fnmatchcase(student, pattern)


def _folders(parent: Path) -> list[str]:
    return sorted(
        p.name for p in parent.glob("*") if p.is_dir() and not (is_clutter(p.name) or p.name[0] == ".")
    )


def _read_settings(path: Path) -> Settings:
    namespace: dict[str, object] = {"__file__": str(path)}
    try:
        exec(compile(path.read_bytes(), CONFIG, "exec"), namespace)
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == CONFIG]
        line = (error.lineno if isinstance(error, SyntaxError) else lines[-1]) or 1
        text = b"".join(path.read_bytes().splitlines()[line - 1 : line]).decode(errors="replace").strip()
        raise Refusal(f"{CONFIG}, line {line}: {type(error).__name__}: {error}\n    {text}") from None
    given = {
        name: value
        for name, value in namespace.items()
        if not (name.startswith("_") or callable(value) or isinstance(value, types.ModuleType))
    }
    settings = _validated(given)
    for name, schedule in settings.assignments.items():
        if schedule.late or schedule.limits:
            own = _validated({"late": schedule.late, "limits": schedule.limits}, f"assignments.{name}.")
            schedule.late.update({key: getattr(own.late, key) for key in schedule.late})
            schedule.limits.update({key: getattr(own.limits, key) for key in schedule.limits})
    if settings.lti and settings.lti.context_id and not settings.lti.deployment_id:
        raise Refusal(f"{CONFIG}: lti: context_id needs deployment_id beside it")
    _check_dates(settings)
    return settings


def _validated(given: dict[str, object], within: str = "") -> Settings:
    try:
        return TypeAdapter(Settings).validate_python(given)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        setting = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        advice = f"{problem['msg'].replace(' or an instance of', ' for')}, not {problem['input']!r}"
        if setting == "url":
            advice = f"write an address such as https://grades.example.edu, not {problem['input']!r}"
        if problem["type"] == "unexpected_keyword_argument":
            known = [
                f.name for kind in (Settings, Schedule, Limits, LatePolicy, Platform) for f in fields(kind)
            ]
            typed = str(problem["loc"][-1])
            close = difflib.get_close_matches(typed.lower(), sorted({*known} - {typed}), 1)
            advice = "there is no such setting" + (f"; did you mean {close[0]}?" if close else "")
        raise Refusal(f"{CONFIG}: {within}{setting}: {advice}") from None


def _check_dates(settings: Settings) -> None:
    setting = "timezone"
    try:
        zone = parse_zone(settings.timezone)
        for name, schedule in settings.assignments.items():
            setting = f"assignments.{name}.due"
            if schedule.due is not None:
                parse_moment(schedule.due, zone)
            elif schedule.extensions:
                raise ValueError("extensions need a due date")
            setting = f"assignments.{name}.closes"
            if schedule.closes is not None:
                parse_moment(schedule.closes, zone)
            for student, moment in schedule.extensions.items():
                setting = f"assignments.{name}.extensions.{student}"
                parse_moment(moment, zone)
    except ValueError as error:
        raise Refusal(f"{CONFIG}: {setting}: {error}") from None
