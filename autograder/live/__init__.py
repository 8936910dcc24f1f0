"""A course that is open to students: it follows edits, grades what arrives, and says what each may see."""
