"""python -m benchmarks [PART...]: runs the measurements of docs/performance.md."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the sandbox; it must be set before numpy loads

from . import grading
from .calls import enumeration, handle
from .classes import CLASS
from .cluster import cluster
from .everyday import everyday
from .site import site
from .timing import CORES, seconds


def main() -> None:
    parts: dict[str, Callable[[Path, argparse.Namespace], None]] = {
        **{name: partial(grading.against_peers, name) for name in grading.QUICK},
        "earlier": grading.earlier,
        "problem11": grading.floor,
        "example": grading.example,
        "course": grading.own_course,
        "handle": handle,
        "site": site,
        "everyday": everyday,
        "cluster": cluster,
        "exact": enumeration,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(parts)} (default: all)")
    parser.add_argument(
        "--sample", type=int, default=10 * CORES, help=f"submissions that peers run, to {CLASS}"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the simulated classes")
    parser.add_argument("--commit", default="4ccf11b", help="that `earlier` compares with (default: 0.2.0)")
    parser.add_argument(
        "--course", type=Path, help="for `course`: one with test cells and submissions, which run UNCONFINED"
    )
    options = parser.parse_args()
    if not {*options.parts} <= {*parts} or not CORES < options.sample <= CLASS:
        parser.error(f"choose known parts, and a sample above {CORES} and at most {CLASS}")
    with tempfile.TemporaryDirectory() as folder:
        template = Path(folder) / "template"
        seconds(Path(folder), "spingrade", "init", template)
        seconds(template, "spingrade", "release")
        print(f"| Work ({CORES} cores) | spingrade | Beside | Result |\n|---|---|---|---|")
        for part in options.parts or parts:
            parts[part](template, options)


main()
