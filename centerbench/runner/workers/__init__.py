"""Processes that run jobs within limits. Nothing is imported here, since a new worker must not load numpy."""
