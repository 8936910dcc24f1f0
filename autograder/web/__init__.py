"""The course's website. It parses, calls `live`, and shows."""
