"""Kernels for OXO, on any sheet."""
