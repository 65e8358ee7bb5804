"""CUDA kernels and their CuPy launchers. Nothing here imports the engine, and CuPy is loaded only on use."""
