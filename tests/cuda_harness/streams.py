"""Streams and events. Work runs as late as CUDA allows, and no stream waits for another unless it is told to."""

from collections import deque


class Device:
    """Since CUDA 12, making a GPU current opens a context on it, and so does going back to the one before."""

    def __init__(self, gpu, number):
        self._gpu, self.id, self._before = gpu, number, []

    def use(self):
        self._gpu.set_device(self.id)

    def __enter__(self):
        self._before.append(self._gpu.current_device)
        if self.id != self._before[-1]:
            self.use()
        return self

    def __exit__(self, *_):
        self._gpu.set_device(self._before.pop())


class Stream:
    """As in CuPy, leaving a block goes back to the stream of the block around it, and forgets one chosen by `use`."""

    def __init__(self, gpu, *, non_blocking):
        assert non_blocking, "the default stream's implicit waits are not modelled"
        self.gpu, self.number, self.queue, self.queued = gpu, gpu.current_device, deque(), 0

    def use(self):
        if self.number != self.gpu.current_device:
            raise RuntimeError("The device that the stream is created on does not match with the current device")
        setattr(self.gpu.chosen, f"stream {self.number}", self)
        return self

    def _blocks(self):
        return vars(self.gpu.chosen).setdefault(f"blocks {self.number}", [self.gpu.default_stream])

    def __enter__(self):
        self._blocks().append(self)
        return self.use()

    def __exit__(self, *_):
        self._blocks().pop()
        self._blocks()[-1].use()

    @property
    def finished(self):
        return self.queued - len(self.queue)

    def enqueue(self, work):
        self.queue.append(work)
        self.queued += 1

    def run(self, until=None):
        while self.finished < (self.queued if until is None else until):
            self.queue.popleft()()

    def synchronize(self, until=None):
        self.gpu.log.append(("wait", 0, False))
        self.run(until)

    def record(self, event):
        event.stream, event.place = self, self.queued
        return event

    def wait_event(self, event):
        self.enqueue(lambda: event.stream.run(event.place))


class Event:
    def __init__(self, *, disable_timing):
        self.stream, self.place = None, 0

    @property
    def done(self):
        return self.stream.finished >= self.place

    def synchronize(self):
        self.stream.synchronize(self.place)
