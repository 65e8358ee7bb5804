"""`process` and `results` by colour alone, beside OpenCV and Open3D, which know no people either."""

from functools import partial

import numpy as np

from engine import Config, Engine, Frame, open_source
from engine.diagnostics.throughput import to_and_fro
from report import timed
from suite import inputs
from suite.timing import figures

ENOUGH_POINTS = 5000  # a recording's frames with fewer show nobody, and would flatter both sides
PEER_FRAMES = 24
NOTE = "Peer: YCrCb box, voxel grid, ball pivoting, at as many vertices. Error: mm between mesh and points, same mask."


def read(path):
    return list(open_source(path))


def process(case, make_frames, nodes, count=None, rounds=1, amount=None, least_points=0):
    frames = make_frames()
    frames = to_and_fro(frames, count) if count else frames
    config = Config(nodes=nodes, backend="cpu", adapt=False, tracks=False)
    Engine(config).warm_up()
    times, firsts, vertices, masks, busy = [], [], {}, {}, []
    for _ in range(rounds):
        engine, busy = Engine(config), []
        for at, frame in enumerate(frames):
            result, ms = timed(engine.process, frame)
            vertices[at], masks[at] = len(result.mesh.vertices), np.packbits(result.mask)
            if not at:
                firsts.append(ms)
            elif np.count_nonzero(frame.depth[result.mask]) >= least_points if least_points else vertices[at]:
                times.append(ms)
                busy.append(at)
                last = result
    row = figures(case, times, first_ms=float(np.median(firsts)), amount=amount, note=NOTE)
    streams = (Engine(config).results(frames) for _ in range(rounds))
    row["results_ms"] = float(np.median([np.take([timed(next, own)[1] for _ in frames], busy) for own in streams]))

    import peers
    from measures import surface_error

    def peer(frame, mask, voxel):
        peers.opencv_mask(frame.color)  # it pays for a mask of its own, and then meshes the same points
        return peers.ball_pivoting(peers.open3d_cloud(frame, mask), voxel)

    theirs = []
    for at in busy[:: len(busy) // (PEER_FRAMES if nodes < 5000 else 2) + 1]:
        mask = np.unpackbits(masks[at], count=last.mask.size).reshape(last.mask.shape)
        voxel = peers.voxel_size_for(peers.open3d_cloud(frames[at], mask), vertices[at])
        theirs += [timed(peer, frames[at], mask, voxel)[1] for _ in range(rounds)]
    cloud = peers.open3d_cloud(last.frame, last.mask)
    pivoted = peers.ball_pivoting(cloud, peers.voxel_size_for(cloud, len(last.mesh.vertices)))
    errors = {"error": surface_error(last.mesh, last.points), "peer_error": surface_error(pivoted, last.points)}
    return row | errors | {"peer_ms": float(np.median(theirs))}


def whole_run(count):
    """The time of all its frames together."""
    frames, engine = (
        to_and_fro([Frame(f.color, f.depth, f.camera) for f in inputs.waving()], count),
        Engine(Config(backend="cpu")),
    )
    engine.warm_up()
    total = sum(timed(engine.process, frame)[1] for frame in frames)
    return figures(f"{count:,} frames", [total], amount=count, note="The whole run, at 640x480 with 1,000 nodes.")


def groups(recordings):
    sizes = (320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)
    close_up = partial(inputs.all_skin, (1280, 720))
    return {
        "main job": [
            (process, "hands entering and leaving", inputs.signing, 1000, None, 3),
            *((process, path.name, partial(read, path), 1000, None, 7, None, ENOUGH_POINTS) for path in recordings),
        ],
        "pixels": [(process, f"{w}x{h}", partial(inputs.waving, (w, h)), 1000, 150, 1, w * h) for w, h in sizes],
        "nodes": [
            (process, f"{n:,} nodes", close_up, n, 60 if n > 5000 else 150, 1, n) for n in (100, 1000, 10_000, 100_000)
        ],
        "skin": [
            (process, "320x240, 100 nodes", partial(inputs.waving, (320, 240)), 100, 200),
            (process, "little skin", inputs.far_away, 1000, 200),
            (process, "all skin", inputs.all_skin, 1000, 200),
        ],
        "frames": [(whole_run, count) for count in (1, 10, 100, 1000, 10_000)],
    }
