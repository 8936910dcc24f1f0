"""The staff's pages. Their own words are English; lessons, hints and the report follow the language."""

from . import classwork, files, lms, marking, person
from .base import staff

__all__ = ["classwork", "files", "lms", "marking", "person", "staff"]
