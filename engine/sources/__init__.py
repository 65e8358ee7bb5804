"""Cameras, recordings, pictures and the synthetic scene, each as a stream of frames."""
