"""Camera SDK wrappers. Nothing here imports the engine."""
