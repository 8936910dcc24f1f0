"""Scores, feedback and the class report."""
