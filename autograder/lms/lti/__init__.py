"""LTI 1.3: the course's keys, registering, checking launches, and the LMS's services."""
