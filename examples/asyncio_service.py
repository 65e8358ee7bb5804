"""A service with one engine for each client: python asyncio_service.py [PORT]

A client sends a width and a height as two big-endian uint32, and then the RGB bytes. It gets a line of JSON back.
To send depth too, it adds 2**31 to the width. After the RGB bytes then come fx, fy, cx and cy, and each pixel's depth
in metres, all as big-endian float32.
There is no authentication, so it listens only on this machine.
"""

import asyncio
import json
import struct
import sys
from contextlib import closing, suppress

import numpy as np

from engine import Camera, Config, Engine, EngineError, Frame

MOST_PIXELS, HAS_DEPTH = 3840 * 2160, 2**31


async def read_frame(reader: asyncio.StreamReader) -> Frame:
    width, height = struct.unpack(">II", await reader.readexactly(8))
    has_depth, width = divmod(width, HAS_DEPTH)
    if not 0 < width * height <= MOST_PIXELS:
        raise EngineError("the picture is empty or too large")
    color = np.frombuffer(await reader.readexactly(3 * width * height), np.uint8).reshape(height, width, 3)
    if not has_depth:
        return Frame(color)
    camera = Camera(*struct.unpack(">4f", await reader.readexactly(16)))
    return Frame(
        color, np.frombuffer(await reader.readexactly(4 * width * height), ">f4").reshape(height, width), camera
    )


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    engine = Engine(Config(threads=1, joints=True))  # it remembers this client's people
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            try:
                frame = await read_frame(reader)
            except EngineError as error:
                writer.write(json.dumps({"error": str(error)}).encode() + b"\n")
                return
            result = await asyncio.to_thread(engine.process, frame)  # other clients go on meanwhile
            writer.write(json.dumps({"tracks": [track.to_dict() for track in result.tracks]}).encode() + b"\n")
            await writer.drain()


async def main(port: int) -> None:
    Engine().warm_up()
    async with await asyncio.start_server(serve, "127.0.0.1", port) as server:
        print("Listening on port", server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 8765))
