"""Runs a notebook in the sandbox and traces its errors, for hidden checks and test cells alike."""
