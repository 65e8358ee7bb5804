"""Work that runs ahead on other threads."""

from concurrent.futures import Future
from threading import Event

from engine.core.concurrency import read_ahead


def test_an_abandoned_stream_may_be_collected_on_its_reading_thread():
    closed = Future()

    def jobs():
        yield lambda: None
        yield lambda: abandoned.wait(5) and closed.set_result(stream.close())

    abandoned, stream = Event(), read_ahead(jobs(), 1)
    next(stream)
    abandoned.set()
    assert closed.result(5) is None
