"""The sandbox: starts a confined process for each run of a notebook, and holds that process to its limits."""
