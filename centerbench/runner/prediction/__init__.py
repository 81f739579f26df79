"""Applying a method to one input, stage by stage, in a worker."""
