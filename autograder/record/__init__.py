"""What is kept in gradebook.db, and where it leaves each student. Reading it starts no pytest."""
