"""Small videos, with any times and tags."""

from fractions import Fraction

import av
import numpy as np

from support import disc, painted

PICTURE = painted(disc(100, 120, 50))


def write_video(
    path, ticks, tick=Fraction(1, 30000), rotation=0, codec="libx264", picture=PICTURE, options=None, **tags
):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 30)
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        stream.time_base = stream.codec_context.time_base = tick
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        rng = np.random.default_rng(0)
        for pts in ticks:
            frame = av.VideoFrame.from_ndarray(picture + rng.integers(0, 4, picture.shape, np.uint8), "rgb24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace=tags.get("colorspace"), dst_color_range=tags.get("color_range")
            )
            frame.pts, frame.time_base = int(pts), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
