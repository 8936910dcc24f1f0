"""Pools of processes that run the engine's jobs, on this machine or on a Dask cluster."""
