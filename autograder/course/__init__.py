"""What a course folder holds: its settings, its assignments and their notebooks."""
