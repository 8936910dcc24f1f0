"""The grading engine and its command line. docs/architecture.md shows how the parts fit."""
