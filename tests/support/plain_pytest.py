"""Runs checks with nothing of the grader's: each answer gets an ordinary pytest process."""

import json
import os
import subprocess
import sys

from small_checks import HEAD

CONFTEST = """
import json, sys, types, pytest
notebook, passed = types.ModuleType("notebook"), {}
exec(open("answer.py").read(), vars(notebook))
@pytest.fixture
def student(): return notebook
def pytest_runtest_logreport(report):
    passed[report.nodeid] = passed.get(report.nodeid, True) and report.passed
def pytest_sessionfinish():
    with open("verdicts", "a") as file: print(json.dumps([*passed.values()]), file=file)
"""
# pytest and numpy are imported once, and each answer's process is a fork made before anything has run.
EACH_IN_A_FORK = """
import json, os, sys, numpy, pytest
for code in json.load(sys.stdin):
    with open("answer.py", "w") as file: file.write(code)
    if not os.fork():
        os._exit(pytest.main(["-q", "--tb=no", "-pno:cacheprovider"]))
    os.wait()
"""


def in_plain_pytest(folder, checks, answers):
    """For each answer, whether it passes each check."""
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_plain.py").write_text(HEAD.replace("from autograder", "# from autograder") + checks)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, given = [sys.executable, "-c", EACH_IN_A_FORK], json.dumps(answers).encode()
    subprocess.run(
        command, input=given, cwd=folder, env=environment, capture_output=True, timeout=300, check=True
    )
    return [json.loads(line) for line in (folder / "verdicts").read_text().splitlines()]
