"""Small videos, with any times and tags."""

from fractions import Fraction

import av
import numpy as np

from support import disc, painted

PICTURE = painted(disc(100, 120, 50))


def _describe(stream, picture, rotation=0, **tags):
    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
    for name, value in tags.items():
        setattr(stream.codec_context, name, value)
    if rotation:
        stream.set_display_rotation(rotation)


def write_video(
    path, ticks, tick=Fraction(1, 30000), rotation=0, codec="libx264", picture=PICTURE, options=None, **tags
):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 30)
        stream.time_base = stream.codec_context.time_base = tick
        _describe(stream, picture, rotation, **tags)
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


def write_interlaced(path, fields, is_top_first=True, rotation=0, options=None, **tags):
    """Each frame has every second row from each of two pictures. It is H.264, at 25 frames a second."""
    with av.open(str(path), "w", options=options) as container:
        settings = {"flags": "+ildct", "crf": "10", "preset": "veryfast"}
        stream = container.add_stream("libx264", 25, settings, pix_fmt="yuv422p")
        _describe(stream, fields[0], rotation, **tags)
        for first, second in zip(fields[::2], fields[1::2], strict=False):
            woven = first.copy()
            woven[int(is_top_first) :: 2] = second[int(is_top_first) :: 2]
            frame = av.VideoFrame.from_ndarray(woven, "rgb24").reformat(
                format="yuv422p", dst_colorspace=tags.get("colorspace"), dst_color_range=tags.get("color_range")
            )
            container.mux(stream.encode(_flagged(frame, "tff" if is_top_first else "bff")))
        container.mux(stream.encode(None))
    return path


def _flagged(frame, order):
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def write_pictures(path, pictures, rate=30):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"x264-params": "bframes=5:b-adapt=0"})
        _describe(stream, pictures[0])
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return path
