"""Hands course_config.py to nbgrader's commands and to the formgrader. Settings belong there."""

from pathlib import Path

from autograder.nbgrader_bridge import configure

configure(get_config(), Path(__file__).parent)  # noqa: F821
