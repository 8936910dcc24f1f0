"""Grades a class with a pool of workers, and puts the results on record."""
