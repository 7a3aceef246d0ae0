"""The folder in which several workers keep their metrics.

Each process that uses one holds a shared lock on it, which the system frees however the process ends. A folder that no
one holds is removed by the next service to start, or the next process to exit.
"""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

# prometheus_client reads it when it is first imported.
_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "leastwise-metrics-"
# Writable even when the container's root file system is not.
_SHARED_MEMORY = Path("/dev/shm")


def create() -> None:
    """Make a folder, and name it in the environment that the workers inherit."""
    # It takes the prefix only once it is held, or another service could remove it in between.
    new = Path(tempfile.mkdtemp(dir=_parent()))
    _hold(new)
    folder = new.rename(new.with_name(_PREFIX + new.name))
    os.environ[_VARIABLE] = str(folder)
    if sys.platform == "win32":
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _remove_abandoned()


def hold() -> None:
    """Keep the parent's folder until this worker exits."""
    _hold(Path(os.environ[_VARIABLE]))


def _parent() -> Path:
    return _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else Path(tempfile.gettempdir())


def _hold(folder: Path) -> None:
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        fcntl.flock(handle, fcntl.LOCK_SH)
        atexit.register(_release, handle)


def _release(handle: int) -> None:
    os.close(handle)
    _remove_abandoned()


def _remove_abandoned() -> None:
    if sys.platform == "win32":
        return
    for folder in _parent().glob(f"{_PREFIX}*"):
        # An error means that the folder is held, is gone already, or is another user's.
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(handle)
