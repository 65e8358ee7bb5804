"""Live cameras, and the files that a camera's SDK plays."""
