"""Deinterlacing video that is flagged as interlaced."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby

import av
from av.filter import Graph

from engine.errors import InputError

FILTER = "bwdif", "mode=send_frame:deint=interlaced"  # a picture for each frame, at the time of its first field

Stamped = tuple[av.VideoFrame, float | None]


def deinterlaced(pictures: Iterator[Stamped]) -> Iterator[Stamped]:
    """Deinterlace pictures, keeping their stamps. The filter is rebuilt whenever their size or format changes."""
    for _, alike in groupby(pictures, lambda stamped: _kind_of(stamped[0])):
        yield from _from_first_comb(alike)


def _from_first_comb(pictures: Iterator[Stamped]) -> Iterator[Stamped]:
    """Start the filter only at the first interlaced picture, so that progressive video bypasses it."""
    for picture, stamp in pictures:
        if picture.interlaced_frame:
            yield from _filtered((picture, stamp), pictures)
        else:
            yield picture, stamp


def _kind_of(picture: av.VideoFrame) -> tuple[int, int, str]:
    return picture.width, picture.height, picture.format.name


def _filtered(first: Stamped, rest: Iterator[Stamped]) -> Iterator[Stamped]:
    graph, stamps = Graph(), deque[float | None]()
    (width, height, layout), tags = _kind_of(first[0]), f"colorspace={first[0].colorspace}:range={first[0].color_range}"
    source = graph.add("buffer", f"video_size={width}x{height}:pix_fmt={layout}:time_base=1:{tags}")
    graph.link_nodes(source, graph.add(*FILTER), graph.add("buffersink")).configure()

    def push(stamped: Stamped | None) -> Iterator[Stamped]:
        """The filter holds one picture back, until the next or until None."""
        if stamped:
            stamps.append(stamped[1])
            stamped[0].pts, stamped[0].time_base = 0, Fraction(1)
        graph.vpush(stamped[0] if stamped else None)
        while len(stamps) > bool(stamped):
            yield graph.vpull(), stamps.popleft()

    try:
        yield from push(first)
        for stamped in rest:
            yield from push(stamped)
    except (InputError, av.FFmpegError):  # the picture before the fault still counts
        yield from push(None)
        raise
    yield from push(None)
