"""The nbgrader_config.py that students copy. It may use nothing but nbgrader.

Jupyter copies a cell with its grade_id, and nbgrader's validator begins by refusing a notebook in which
one is repeated. Nothing in the notebook can prevent that, and the validator calls its steps without
looking at their `enabled` setting. So the file makes the list of steps a setting, and sets it.
"""

import os
from pathlib import Path

_TEMPLATE = '''\
# Copy this file into Jupyter's configuration folder, which `jupyter --config-dir` prints (usually
# ~/.jupyter). From there it serves JupyterLab and the nbgrader command, whichever folder they start in.
# If another course's file is there already, put this one in the folder where you start them instead.
from nbgrader.preprocessors import ClearOutput, Execute, NbGraderPreprocessor
from nbgrader.validator import Validator

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = {course_id!a}
c.Exchange.root = {root!a}


class LastCheckLast(NbGraderPreprocessor):
    """Lets the last self-check see the cells that were added below it. The file is not changed."""

    def preprocess(self, nb, resources):
        nb.cells.sort(key=lambda c: c.metadata.get("nbgrader", {{}}).get("grade_id") == "self_check_last")
        return nb, resources


# Validate without nbgrader's CheckCellMetadata step, which stops at a copied cell.
Validator.class_traits()["preprocessors"].tag(config=True)
c.Validator.preprocessors = [LastCheckLast, ClearOutput, Execute]
'''


def student_config(course_id: str, exchange: Path) -> bytes:
    return _TEMPLATE.format(course_id=course_id, root=os.fspath(exchange)).encode()
