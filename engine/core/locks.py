"""Keeping two commands from changing one file or folder at once."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from engine.core.files import StrPath, writing
from engine.errors import OutputError

SUFFIX = ".lock"
PATIENCE, NAP = 60.0, 0.02  # seconds


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """A folder is filled for long, so a second command is refused."""
    with _locked(folder / SUFFIX, folder, 0):
        yield


@contextmanager
def locked_file(path: StrPath, patience: float = PATIENCE) -> Iterator[None]:
    """A file is changed in a moment, so a second command waits its turn."""
    real = Path(os.path.realpath(path))
    with _locked(real.with_name(f".{real.name}{SUFFIX}"), path, patience):
        yield


@contextmanager
def _locked(lock: Path, guarded: StrPath, patience: float) -> Iterator[None]:
    """The system frees a dead process's lock, so a file that is left over stops nobody."""
    from filelock import FileLock, Timeout

    deadline = time.monotonic() + patience
    with ExitStack() as held:
        while True:
            with writing(guarded), ExitStack() as attempt:
                try:
                    # Its last holder removes the file, and a lock on a removed file would guard nothing.
                    witness = os.open(lock, os.O_RDONLY | os.O_CREAT, 0o666)
                    attempt.callback(_remove, lock, only_if_closed=True)
                    attempt.callback(os.close, witness)
                    attempt.enter_context(FileLock(lock, timeout=0, mode=0o666, thread_local=False))
                except Timeout:
                    if time.monotonic() >= deadline:
                        raise OutputError(
                            f"Another command is writing to {guarded}. Wait until it ends, or write somewhere else."
                        ) from None
                    time.sleep(NAP)
                    continue
                except NotImplementedError:  # a file system that has no locks
                    pass
                if os.fstat(witness).st_nlink:
                    held.enter_context(attempt.pop_all())
                    break
        held.callback(_remove, lock)
        yield


def _remove(lock: Path, only_if_closed: bool = False) -> None:
    """POSIX lets it go safely only while it is held; Windows only once nobody has it open."""
    if only_if_closed == (os.name == "nt"):
        with suppress(OSError):
            lock.unlink()
