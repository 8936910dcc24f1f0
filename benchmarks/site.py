"""Simulated students who upload to a running site, and poll until they have a verdict."""

import contextlib
import csv
import io
import json
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from .timing import BIN, seconds


@dataclass(frozen=True)
class Visit:
    receipt: float  # seconds from the start of the upload
    verdict: float
    score: float | None


class Site:
    def __init__(self, course: Path, port: int, pid: int) -> None:
        self._port, self._top, self.peak_mb = port, psutil.Process(pid), 0.0
        links = subprocess.check_output([BIN / "spingrade", "links"], cwd=course, text=True)
        self._tokens = {row["student"]: row["token"] for row in csv.DictReader(io.StringIO(links))}

    def visit(self, student: str, name: str, notebook: bytes, pause: float, waits: bool = True) -> Visit:
        """Polls after `pause` seconds, and then at intervals that grow as the page's own do."""
        headers = {"Authorization": f"Bearer {self._tokens[student]}"}
        head = b'Content-Disposition: form-data; name="file"; filename="a.ipynb"'
        body = b"\r\n".join([b"--x0x", head, b"", notebook, b"--x0x--"])
        with contextlib.closing(HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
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
def serving(course: Path, students: Sequence[str]) -> Iterator[Site]:
    (course / "class.csv").write_text("Student ID,Name\n" + "".join(f"{s},Simulated {s}\n" for s in students))
    seconds(course, "spingrade", "roster", "class.csv")
    with subprocess.Popen(
        [BIN / "spingrade", "serve", "--port=0"], cwd=course, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            port = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline() if server.stdout else "")
            assert port
            yield Site(course, int(port[1]), server.pid)
        finally:
            server.terminate()
