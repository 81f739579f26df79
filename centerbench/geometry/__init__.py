"""Kernels on voxels and curves that plugins share."""
