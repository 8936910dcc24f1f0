import os
import shutil
from dataclasses import replace
from pathlib import Path

import machines  # noqa: F401  It forbids namespaces, if asked to, before any worker starts.
import pytest
from browsers import CHROMIUM
from desk import Desk
from notebooks import ROOT
from playwright.sync_api import sync_playwright

from autograder.course.folder import Course
from autograder.course.results import Job
from autograder.course.settings import Limits
from autograder.record.database import open_gradebook
from autograder.workers.pool import LocalPool

QUICK = Limits(call_seconds=0.5, cell_seconds=0.5, wait_seconds=1, memory_mb=256)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Proofs that cells can be skipped are made anew for this run, and shared by its processes."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "XDG_CACHE_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
        )
        yield


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("template")
    for name in ("solutions", "assignments", "source_core"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("course_config.py", "nbgrader_config.py"):
        shutil.copy(ROOT / name, root)
    with open_gradebook(Course.open(root)):
        return root


@pytest.fixture
def desk(template, tmp_path):
    return Desk(Path(shutil.copytree(template, tmp_path / "my course")))


@pytest.fixture(scope="session")
def pool():
    with LocalPool(Course.open(ROOT), "confined", 1) as pool:
        yield pool


@pytest.fixture(scope="session")
def grade(pool):
    """Grades files, or one notebook, through the real sandbox.

    The limits are short, so that a hang ends soon. Code that must finish on a slow machine is `patient`.
    """
    course = Course.open(ROOT)
    assignments = {
        (name, patient): replace(course.assignment(name), limits=Limits() if patient else QUICK)
        for name in course.names()
        for patient in (False, True)
    }

    def grade(files, name="problem03", patient=False):
        job = Job(files if isinstance(files, dict) else {f"{name}.ipynb": files})
        return pool.one(assignments[name, patient], job)

    return grade


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        page = browser.new_page()
        # Playwright catches file choosers only some time after the first listener is added.
        page.on("filechooser", lambda _: None)
        page.route(lambda url: not url.startswith(("http://127.0.0.1", "file:")), lambda route: route.abort())
        yield page
        browser.close()
