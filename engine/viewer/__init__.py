"""The live window. It runs in a process of its own, so that drawing never holds up the engine."""
