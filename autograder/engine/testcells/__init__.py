"""nbgrader's test cells: they run in the student's process, and the grader decides their assertions."""
