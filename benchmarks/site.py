"""Simulated students who upload to a running site, and poll until they have a verdict."""

import argparse
import contextlib
import csv
import io
import json
import random
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil

from autograder.notebook.cells import cell_json

from .classes import course_with, our_scores, simulate
from .example import example_course
from .rows import faster, row
from .timing import BIN, median, seconds


@dataclass(frozen=True)
class Visit:
    receipt: float  # seconds from the start of the upload
    verdict: float
    score: float | None


class Site:
    def __init__(self, course: Path, port: int, pid: int) -> None:
        self.port, self._top, self.peak_mb = port, psutil.Process(pid), 0.0
        links = subprocess.check_output([BIN / "spingrade", "links"], cwd=course, text=True)
        self.tokens = {row["student"]: row["token"] for row in csv.DictReader(io.StringIO(links))}

    def visit(self, student: str, name: str, notebook: bytes, pause: float, waits: bool = True) -> Visit:
        """Polls after `pause` seconds, and then at intervals that grow as the page's own do."""
        headers = {"Authorization": f"Bearer {self.tokens[student]}"}
        head = b'Content-Disposition: form-data; name="file"; filename="a.ipynb"'
        body = b"\r\n".join([b"--x0x", head, b"", notebook, b"--x0x--"])
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            began = time.perf_counter()
            form = {"Content-Type": "multipart/form-data; boundary=x0x"}
            connection.request("POST", f"/api/assignments/{name}/attempts", body, headers | form)
            key, received = json.load(connection.getresponse())["id"], time.perf_counter() - began
            verdict = {"status": "queued", "score": None}
            while waits and verdict["status"] == "queued":
                time.sleep(pause)
                pause = min(pause * 1.4, 3)
                connection.request("GET", f"/api/attempts/{key}", headers=headers)
                verdict = json.load(connection.getresponse())
        score = verdict["score"]
        return Visit(received, time.perf_counter() - began, None if score is None else float(score))

    def rush(self, name: str, notebooks: dict[str, bytes], starts: Sequence[float]) -> list[Visit]:
        """Each student begins at their own time, whatever the site is doing."""
        done, began = threading.Event(), time.perf_counter()

        def visit(student: str, start: float) -> Visit:
            time.sleep(max(0.0, began + start - time.perf_counter()))
            return self.visit(student, name, notebooks[student], 0.1)

        def weigh() -> None:
            while not done.wait(0.5):
                with contextlib.suppress(psutil.Error):
                    processes = [self._top, *self._top.children(recursive=True)]
                    self.peak_mb = max(self.peak_mb, sum(p.memory_info().rss for p in processes) / 1e6)

        with ThreadPoolExecutor(len(starts) + 1) as threads:
            threads.submit(weigh)
            try:
                return list(threads.map(visit, notebooks, starts))
            finally:
                done.set()


@contextlib.contextmanager
def serving(course: Path) -> Iterator[Site]:
    with subprocess.Popen(
        [BIN / "spingrade", "serve", "--port=0"], cwd=course, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            port = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline() if server.stdout else "")
            assert port
            yield Site(course, int(port[1]), server.pid)
        finally:
            server.terminate()


def site(template: Path, options: argparse.Namespace) -> None:
    name, rng = "problem11", random.Random(options.seed)
    light = example_course(template.with_name("light"), 1, options.seed, notebooks=1)
    theirs = median(light, "nbgrader", "autograde", "ps1", "--force")
    notebooks = simulate(template, name, 560, options.seed)
    students, course = [*notebooks], course_with(template, name, {})
    alone, rushing, looping, behind = students[:40], students[40:540], students[540:550], students[550:]
    (course / "class.csv").write_text("Student ID,Name\n" + "".join(f"{s},Simulated {s}\n" for s in students))
    seconds(course, "spingrade", "roster", "class.csv")
    with serving(course) as running:
        quiet = [running.visit(student, name, notebooks[student], 0.01) for student in alone]
        faster(
            "upload to verdict, median of 40",
            statistics.median(v.verdict for v in quiet),
            "nbgrader on one",
            theirs,
        )
        visits = running.rush(
            name, {s: notebooks[s] for s in rushing}, sorted(rng.uniform(0, 60) for _ in rushing)
        )
        for student in looping:
            endless = json.loads(notebooks[student])
            endless["cells"].append(cell_json("code", "def exact_m(*given):\n    while True:\n        pass"))
            running.visit(student, name, json.dumps(endless).encode(), 0, waits=False)
        delayed = running.rush(name, {s: notebooks[s] for s in behind}, range(len(behind)))
    stored = our_scores(course, name)
    lost = sum(
        visit.score is None or stored[s] != visit.score for s, visit in zip(rushing, visits, strict=True)
    )
    receipt, verdict = (
        np.percentile([getattr(v, part) for v in visits], 95) for part in ("receipt", "verdict")
    )
    figures = f"95th percentiles: receipt {receipt:.2g} s, verdict {verdict:.2g} s; {running.peak_mb:.0f} MB"
    row("500 uploads in 60 s", figures, "aim: 0.2 s, 2 s, 1000 MB", f"{lost} lost")
    waits = [visit.verdict for visit in delayed]
    row(
        "one upload a second, just behind ten endless loops",
        f"median {statistics.median(waits):.2g} s, longest {max(waits):.2g} s",
        "",
        "",
    )
