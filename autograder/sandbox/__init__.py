"""Runs untrusted code in a confined process and exchanges plain data with it."""
