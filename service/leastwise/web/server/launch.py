"""Starting the workers. Nothing here imports NumPy at the top: it reads its thread count when it is first loaded."""

import gc
import os
import signal
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from starlette.types import ASGIApp

from leastwise.limits import settings
from leastwise.web import logs
from leastwise.web.server import machine
from leastwise.web.server.connection import Connection

_SHARES = ("OMP_NUM_THREADS", "POLARS_MAX_THREADS")
# The solver spreads its blocks over the worker's share itself.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# uvicorn passes a worker no arguments.
_ARGUMENTS = "_LEASTWISE_ARGUMENTS"
# Writable even when the container's root file system is not.
_SHARED_MEMORY = "/dev/shm"


def launch(host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight."""
    # uvicorn raises the signal again once it has drained, and an orderly stop is a success.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    for name in (*_SHARES, *_BLAS_THREADS):
        os.environ.setdefault(name, str(machine.cores_for_each(workers) if name in _SHARES else 1))
    _check_access(host)
    os.environ[_ARGUMENTS] = f"{workers} {host}"
    with ExitStack() as cleanup:
        if workers > 1:
            parent = _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None
            folder = cleanup.enter_context(TemporaryDirectory(prefix="leastwise-", dir=parent))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http=Connection,
            ws="none",
            log_config=logs.CONFIGURATION,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Longer than a load balancer keeps an idle connection, so that it never writes to one that is closing.
            timeout_keep_alive=75,
            timeout_worker_healthcheck=60,
        )


def worker() -> ASGIApp:
    # The solver would load these on first use, while a request waits.
    import scipy.sparse
    import scipy.special  # noqa: F401

    from leastwise.web.app import create_app
    from leastwise.web.server import heap

    workers, _, host = os.environ[_ARGUMENTS].partition(" ")
    heap.tune()
    app = create_app(host=host, workers=int(workers))
    # The event loop needs the interpreter several times for each request, and waits this long each time.
    sys.setswitchinterval(0.001)
    gc.freeze()
    return app


def _check_access(host: str) -> None:
    from leastwise.store.location import locate
    from leastwise.web.access import Access

    Access(settings().keys, host)
    if url := settings().database_url:
        locate(url.get_secret_value())
