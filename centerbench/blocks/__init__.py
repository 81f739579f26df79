"""Volumes that are too large to load, worked on in overlapping blocks on Dask."""
