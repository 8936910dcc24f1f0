"""From the files of a submission to its result, one at a time or a class at once."""
