"""Where a notebook runs, and what the two ways of running one have in common."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...course.settings import Limits
from ...storage import Files
from ..confine.launcher import Sandbox
from ..confine.process import Process
from .replies import Answer, Reply, ask

RESTART_SECONDS = 0.1  # charged for each process lost, so that quick crashes cannot go on for ever


@dataclass(frozen=True)
class Place:
    """A notebook's surroundings: the sandbox, its limits, and the files in its folder."""

    sandbox: Sandbox
    limits: Limits
    path: str  # of the notebook, among the files
    files: Files
    released: tuple[str, ...] = ()  # the assignment's own files, by their paths from the notebook's folder
    resolves_paths: bool = False  # a missing path that plainly means one of those opens it


class NotebookRunner:
    """Holds the notebook's process, if it has a live one."""

    def __init__(self, place: Place, sources: Mapping[int, str]) -> None:
        """`sources` are the student's cells by number, in which an error's line is looked up."""
        self.place, self.sources = place, sources
        self.process: Process | None = None

    def start(self, code: str) -> Process:
        """Start a fresh process. `code` shows which libraries it will need."""
        place, folder = self.place, self.place.path.rpartition("/")[0]
        self.process = place.sandbox.start(
            place.files, code, place.limits, folder, place.released, place.resolves_paths
        )
        return self.process

    def ask(self, request: list[object], seconds: float | None, answer: Answer | None = None) -> Reply:
        assert self.process
        reply = ask(self.process, request, seconds, self.sources, self.place.limits.memory_mb, answer)
        if reply.ended:
            self.process = None
        return reply

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            process.close()
