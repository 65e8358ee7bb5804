"""What every stage shares: frames, cameras, meshes, arrays, compilation, files and threads."""
