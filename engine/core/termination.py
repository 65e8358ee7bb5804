"""The signals by which a process is told to end."""

import signal
from collections.abc import Callable


def on_termination(handler: Callable[[int, object], None], *others: str) -> None:
    """What the caller has chosen to ignore, as nohup does, stays ignored."""
    for name in (*others, "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), handler)
