"""Another team's application, with Leastwise mounted in it. `hosting` runs it."""

import logging
import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import leastwise
import numpy as np
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from leastwise.web import create_app

from tests.servers import ROOT, Server, free_port, running

# More than the service allows.
LEVELS = 1100


def create_host():
    logging.basicConfig(stream=sys.stdout, format="host: %(message)s", level=logging.WARNING)
    app = FastAPI()
    app.add_middleware(GZipMiddleware)

    @app.middleware("http")
    async def sign(request, call_next):
        response = await call_next(request)
        response.headers["X-Host"] = "yes"
        return response

    @app.get("/own-fit")
    async def own_fit():
        rows = np.arange(2 * LEVELS)
        logging.getLogger("host").warning("fitting")
        return len(leastwise.fit(data={"g": rows % LEVELS, "y": rows}, formula="y ~ factor(g)").terms)

    app.mount("/stats", create_app())
    return app


@contextmanager
def under_uvicorn(factory, *options, **settings):
    """Run an application's factory with uvicorn's own command. Keywords are settings."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "uvicorn", "--factory", factory, "--port", str(port), "--no-access-log", *options]
    with tempfile.TemporaryDirectory() as folder, httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        settings = {"database_url": f"sqlite:///{folder}/models.db"} | settings
        environment = os.environ | {f"LEASTWISE_{name.upper()}": str(value) for name, value in settings.items()}
        output = Path(folder, "output")
        with output.open("ab") as file, running(command, port, cwd=ROOT, env=environment, stdout=file) as process:
            yield Server(process, port, url, http, output)


def hosting(**settings):
    return under_uvicorn("tests.web.host:create_host", **settings)
