"""Movements and holds as tiers for the ELAN annotation tool."""

import mimetypes
from pathlib import Path

from pympi import Elan

from engine.tracks.motion import HOLD, MOVEMENT, Motion


def encode_elan(motions: list[Motion], source: Path | None) -> bytes:
    """A source that is a video is linked, so that ELAN plays it beside the tiers."""
    document = Elan.Eaf(author="gng-engine")
    document.remove_tier("default")
    kind = mimetypes.guess_type(source.name)[0] if source else None
    if source and kind and kind.startswith("video/"):
        document.add_linked_file(source.absolute().as_uri(), mimetype=kind)
    for motion in motions:
        for phase_kind in (MOVEMENT, HOLD):
            document.add_tier(f"{motion.name} {phase_kind}s")
        for phase in motion.phases:
            start, end = max(round(1000 * phase.start), 0), round(1000 * phase.end)
            if start < end:
                document.add_annotation(f"{motion.name} {phase.kind}s", start, end, phase.kind)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + str(Elan.to_string(document)).encode()
