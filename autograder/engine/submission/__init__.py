"""Reads what a student handed in, and explains the points that it lost."""
