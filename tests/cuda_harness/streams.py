"""Streams and events. Work runs as late as CUDA allows, and no stream waits for another unless it is told to."""

from collections import deque


class Choice:
    """Makes a value the thread's current one, within a block."""

    def __init__(self, chosen, name, value):
        self._chosen, self._name, self.id, self._before = chosen, name, value, []

    def __enter__(self):
        self._before.append(vars(self._chosen).get(self._name))
        setattr(self._chosen, self._name, self.id)
        return self

    def __exit__(self, *_):
        if (before := self._before.pop()) is None:
            delattr(self._chosen, self._name)
        else:
            setattr(self._chosen, self._name, before)


class Stream(Choice):
    def __init__(self, gpu, *, non_blocking):
        assert non_blocking, "the default stream's implicit waits are not modelled"
        super().__init__(gpu.chosen, f"stream {gpu.current_device}", self)
        self.gpu, self.queue, self.queued = gpu, deque(), 0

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
