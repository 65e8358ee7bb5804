"""A service with one engine for each client: python asyncio_service.py [PORT]

A client sends a width and a height as two big-endian uint32, and then the RGB bytes. It gets a line of JSON back.
There is no authentication, so it listens only on this machine.
"""

import asyncio
import json
import struct
import sys
from contextlib import closing, suppress

import numpy as np

from engine import Config, Engine, Frame

MOST_PIXELS = 3840 * 2160


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    engine = Engine(Config(threads=1))  # it remembers this client's people
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            width, height = struct.unpack(">II", await reader.readexactly(8))
            if not 0 < width * height <= MOST_PIXELS:
                writer.write(b'{"error": "the picture is empty or too large"}\n')
                return
            color = np.frombuffer(await reader.readexactly(3 * width * height), np.uint8).reshape(height, width, 3)
            result = await asyncio.to_thread(engine.process, Frame(color))  # other clients go on meanwhile
            writer.write(json.dumps({"tracks": [track._asdict() for track in result.tracks]}).encode() + b"\n")
            await writer.drain()


async def main(port: int) -> None:
    Engine().warm_up()
    async with await asyncio.start_server(serve, "127.0.0.1", port) as server:
        print("Listening on port", server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 8765))
