"""The CPU backend: Numba kernels, run in chunks on a thread pool."""
