"""Hands course_config.py to nbgrader's commands and to the formgrader. Settings belong there."""

from pathlib import Path

try:
    from autograder.nbgrader_bridge import configure
except ImportError as error:  # nbgrader would go on, and run students' code without the sandbox
    raise SystemExit(f"Use the nbgrader that is installed with spingrade in this course ({error}).") from None

configure(get_config(), Path(__file__).parent)  # noqa: F821
