"""From the gas's winners to a triangle mesh."""
