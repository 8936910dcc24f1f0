"""Hidden checks: pytest functions that run outside the sandbox and question the student's process."""
