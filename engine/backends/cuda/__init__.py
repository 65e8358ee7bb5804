"""The backend protocol, on the launchers of engine_cuda."""
