"""Turns a job into a result. The engine knows one assignment and one submission, and no record."""
