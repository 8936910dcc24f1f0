"""From a master notebook to a verified notebook in the hands of students."""
