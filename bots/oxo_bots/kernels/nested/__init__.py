"""Kernels for the three nested games."""
