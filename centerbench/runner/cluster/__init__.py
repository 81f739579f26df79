"""Evaluation on a Dask cluster: the client submits tasks, and each task hands its case to an agent."""
