"""What runs inside a student's process: IPython's shell, and the server that takes the grader's requests."""
