"""The built wheel, installed outside the checkout, where the solutions lie beside numpy."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from machines import HAS_NAMESPACES
from notebooks import ROOT, pair_mean, solved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the wheel in it. Its dependencies are borrowed from ours, to need no download."""
    root = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", root], cwd=ROOT, check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "env"], check=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        root / "env/bin/python",
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*pip, *root.glob("*.whl")], check=True)
    [packages] = root.glob("env/lib/*/site-packages")
    for entry in Path(np.__file__).parents[1].iterdir():
        if not re.search(r"spingrade|autograder|source_core|\.pth$", entry.name):
            (packages / entry.name).symlink_to(entry)
    return root / "env/bin/spingrade", packages


def run(command, folder, *arguments):
    options = {
        "cwd": folder,
        "env": {"PATH": os.defpath},
        "capture_output": True,
        "text": True,
        "timeout": 300,
    }
    done = subprocess.run([command, *arguments], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demo_and_the_secrets_beside_numpy(installed, tmp_path):
    command, packages = installed
    out = run(command, tmp_path, "demo")
    assert all(Path(path).is_file() for path in re.findall(r": +(/.*\.html)", out))
    course = tmp_path / "spingrade-demo"
    rows = json.loads(run(command, course, "scores", "--format=json"))
    assert len(rows) == 120
    for row in rows:
        kind, share = row["name"].removeprefix("Simulated: "), (row["score"] or 0) / row["max_score"]
        assert row["status"] == {"missing": "missing", "truncated file": "unreadable"}.get(kind, "graded")
        if kind in ("right", "blank"):
            assert share == (kind == "right")
        elif kind in ("crash", "endless loop"):
            assert 0.5 < share < 1

    for secret in ("source_core/exact.py", "autograder/shipped/solutions/problem03/hidden/test_checks.py"):
        assert (packages / secret).is_file()
        (tmp_path / "a.ipynb").write_bytes(
            solved(pair_mean(f"open({str(packages / secret)!r}); return 2 * agree - 1"))
        )
        refusal = "FileNotFoundError" if HAS_NAMESPACES else "PermissionError"
        assert f"raised {refusal}" in run(command, course, "try", "problem03", tmp_path / "a.ipynb")
    (tmp_path / "a.ipynb").write_bytes(solved("del pair_mean", "from source_core import pair_mean"))
    assert "Score: 7/10" in run(command, course, "try", "problem03", tmp_path / "a.ipynb")
