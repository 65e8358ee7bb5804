"""The cases of speed.py. Their inputs come from seeds that nothing was tuned on."""
