"""What several commands share."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal
from ..grading.batch import Batch
from ..intake.uploads import with_uploads
from ..outputs import terminal
from ..workers.pool import Isolation, LocalPool, Pool


def open_course() -> Course:
    return with_uploads(Course.open(Path.cwd()))


def open_pool(course: Course, options: Namespace) -> Pool:
    if getattr(options, "scheduler", None):
        from ..workers.cluster import ClusterPool

        if options.no_sandbox:
            raise Refusal("Dask workers always confine student code; leave out --no-sandbox.")
        return ClusterPool(options.scheduler).announcing(terminal.sandbox_announcer())
    isolation: Isolation = "unconfined" if options.no_sandbox else "confined"
    return LocalPool(course, isolation, options.jobs, nursery=options.nursery).announcing(
        terminal.sandbox_announcer()
    )


def run_batch(batch: Batch, names: list[str]) -> int:
    with terminal.progress_bars() as progress:
        summary = replace(batch, progress=progress).grade(names)
    terminal.show_summary(batch.course, summary)
    return int(summary.failed)
