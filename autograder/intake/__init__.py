"""Class lists and submissions, from a learning management system (LMS) or the exchange."""
