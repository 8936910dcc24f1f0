"""Every command and page, for a class and for ten times as many."""

import argparse
import csv
import json
import re
import subprocess
import time
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import requests

from autograder.notebook.cells import cell_json

from .classes import CLASS, course_with, simulate
from .rows import row
from .site import serving
from .timing import BIN, seconds, watched

_NAME, _WHO = "problem10", "20270007"
_ESSAY = "Each friend counts $J_{ij} m_j$, so the field is *their sum*."
_COMMANDS = (
    "grade",
    f"extend {_NAME} {_WHO} --until=2027-04-01 --reason=ill",
    f"late {_NAME} {_WHO} --waive",
    f"override {_NAME} {_WHO} 2 --check=essay --reason=marked",
    f"accept {_NAME}",
    f"history {_WHO}",
    "scores",
    "scores -o s.json",
    "scores -o s.xlsx",
    "scores --fill sheet.csv -o up.csv",
    "feedback",
    f"feedback {_NAME} --zip pages.zip",
    "report",
    "links",
    f"publish {_NAME}",
    f"withdraw {_NAME} 20270008",
    f"release {_NAME}",
    f"verify {_NAME}",
    "new extra",
    "--help",
)
_STAFF_PAGES = ("", _NAME, f"{_NAME}/students", f"{_NAME}/student?student={_WHO}", f"{_NAME}/report")


def everyday(template: Path, options: argparse.Namespace) -> None:
    template = _with_an_essay(template)
    notebooks = simulate(template, _NAME, 10 * CLASS, options.seed)
    small, large = ({**dict(_timings(template, dict([*notebooks.items()][:n])))} for n in (CLASS, 10 * CLASS))
    for work, took in large.items():
        row(work, f"{10 * CLASS}: {took:.3g}", f"{CLASS}: {small[work]:.3g}", f"{took / small[work]:.1f}×")


def _with_an_essay(template: Path) -> Path:
    course = course_with(template, "", {})
    master = json.loads((path := course / "solutions" / _NAME / f"{_NAME}.ipynb").read_bytes())
    master["cells"].append(
        cell_json("markdown", _ESSAY, "essay", solution=True, grade=True, points=3) | {"id": "essay"}
    )
    path.write_text(json.dumps(master))
    with open(course / "course_config.py", "a") as config:
        print(f'assignments["{_NAME}"]["due"] = "2027-03-15 23:59"', file=config)
    seconds(course, "spingrade", "release", _NAME)
    return course


def _timings(template: Path, notebooks: dict[str, bytes]) -> Iterator[tuple[str, float]]:
    course = course_with(template, _NAME, {})
    lines = (f'"Student, Simulated",{n},{student},A,\n' for n, student in enumerate(notebooks, 1))
    header = "Student,ID,SIS User ID,Section,Problem 10 (1)\nPoints Possible,,,,15\n"
    (course / "sheet.csv").write_text(header + "".join(lines))
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for n, data in enumerate(notebooks.values(), 1):
            answered = data.replace(b"YOUR ANSWER HERE", f"{_ESSAY} I make it ${n}$.".encode())
            archive.writestr(f"studentsimulated_{n}_{n + 9000}_{_NAME}.ipynb", answered)

    def timed(command: str) -> tuple[str, float]:
        return f"`{command}`, s", seconds(course, "spingrade", *command.split())

    yield from map(timed, ("roster sheet.csv", f"collect {_NAME} download.zip"))
    yield from zip(
        ("the first `grade`, s", "its peak, MB"), watched(course, "spingrade", "grade"), strict=False
    )
    yield from map(timed, _COMMANDS)
    yield from _pages(course)


def _pages(course: Path) -> Iterator[tuple[str, float]]:
    listed = subprocess.check_output([BIN / "spingrade", "links", "--staff", "TA"], cwd=course, text=True)
    link = next(csv.DictReader(listed.splitlines()))["link"]
    with serving(course) as site, requests.Session() as ta, requests.Session() as student:
        address = f"http://127.0.0.1:{site.port}"
        ta.trust_env = student.trust_env = False
        shown: list[requests.Response] = []

        def timed(label: str, browser: requests.Session, path: str, **form: str) -> tuple[str, float]:
            began, ask = time.perf_counter(), browser.get
            if form:
                headers = {"X-CSRFToken": form["token"], "X-Script": "1"}
                ask = partial(browser.post, data=form, headers=headers)
            shown.append(ask(address + path, timeout=120))
            shown[-1].raise_for_status()
            return f"{label}, s", time.perf_counter() - began

        def found(pattern: str) -> str:
            return str(re.findall(pattern, shown[-1].text)[0])

        time.sleep(3)  # its workers are starting
        yield timed("a student's first page", student, f"/link/{site.tokens[_WHO]}")
        yield timed("their assignment", student, f"/assignments/{_NAME}")
        yield timed("the staff's first page", ta, re.sub(r"^\w+://[^/]+", "", link))
        yield from (timed(f"`/staff/{path}`", ta, f"/staff/{path}") for path in _STAFF_PAGES)
        for _ in range(2):  # the second time counts
            yield timed("the next answer to mark", ta, f"/staff/{_NAME}/marking/next?question=essay")
            token, answer = found(r'name="csrf" content="(.+?)"'), found(r'data-answer="(\w+)"')
            seen = {
                "digest": found(r'name="digest" value="(\w+)"'),
                "version": found(r'data-version="(\d+)"'),
            }
            path = f"/staff/{_NAME}/marking/score?question=essay&answer={answer}"
            yield timed("a mark", ta, path, token=token, score="2", **seen)
        yield timed("the workbook", ta, f"/staff/{_NAME}/scores.xlsx")
        yield timed("the feedback zip", ta, f"/staff/{_NAME}/feedback", token=token)
