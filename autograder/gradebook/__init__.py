"""The only code that talks to gradebook.db."""
