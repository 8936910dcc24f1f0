"""Sets up stock nbgrader and Otter with the same answers and equivalent checks, and times them."""

import json
import math
import tempfile
from pathlib import Path

from autograder.course.folder import Course
from autograder.storage import write_files

from .classes import course_with
from .comparisons import as_assertions, record
from .example import stock_scores
from .timing import CORES, on_all_cores, seconds

Scores = dict[str, float]


class Peers:
    def __init__(self, template: Path, name: str) -> None:
        self._name, self._work = name, template.parent
        comparisons = record(Course.open(template).assignment(name))
        master = json.loads((template / "assignments" / name / f"{name}.ipynb").read_bytes())
        self._visible, otter_tests = self._stock_course("visible", master), {}
        for cell in master["cells"]:
            roles = cell["metadata"].get("nbgrader", {})
            if (check := roles.get("grade_id")) in comparisons:
                cell["source"] = as_assertions(comparisons[check])
                otter_tests[f"tests/{check}.py"] = (
                    f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {check!r}\n"
                    f"@test_case(points={roles['points']})\n"
                    f"def test(env):\n    exec({cell['source']!r}, env)\n"
                ).encode()
        self._stock, self._otter = self._stock_course("nbgrader", master), self._work / f"otter-{name}"
        write_files(self._otter, otter_tests)
        seconds(self._otter, "otter", "generate")

    def _stock_course(self, label: str, master: object) -> Path:
        course, name = self._work / f"{label}-{self._name}", self._name
        write_files(course, {f"source/{name}/{name}.ipynb": json.dumps(master).encode()})
        seconds(course, "nbgrader", "generate_assignment", name)
        return course

    def nbgrader(
        self, notebooks: dict[str, bytes], copies: int = 1, hidden: bool = True
    ) -> tuple[float, Scores, Path]:
        """With several copies, the class is split by hand over as many course folders."""
        shares = (dict([*notebooks.items()][part::copies]) for part in range(copies))
        courses = [
            course_with(self._stock if hidden else self._visible, self._name, share) for share in shares
        ]
        took = on_all_cores([(course, ["nbgrader", "autograde", self._name]) for course in courses])
        scores: Scores = {}
        for course in courses:
            scores |= stock_scores(course)
        return took, scores, courses[0]

    def otter(self, notebooks: dict[str, bytes]) -> tuple[float, Scores]:
        folder = Path(tempfile.mkdtemp(dir=self._work))
        write_files(folder, {f"{student}/work.ipynb": data for student, data in notebooks.items()})
        command = ["otter", "run", "-a", self._otter / "autograder.zip", "work.ipynb"]
        took = on_all_cores([(folder / student, command) for student in notebooks])
        results = {s: json.loads((folder / s / "results.json").read_bytes()) for s in notebooks}
        return took, {s: sum(test.get("score", 0) for test in r["tests"]) for s, r in results.items()}


def extrapolate(size: int, smallest: float, sample: int, sampled: float, parallel: bool) -> float:
    """A straight line through the times for one submission per process and for the sample."""
    if sampled <= smallest:  # noise has swamped the slope
        return math.nan
    first = CORES if parallel else 1
    return smallest + (sampled - smallest) * (size - first) / (sample - first)
