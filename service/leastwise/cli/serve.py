"""`leastwise serve`."""

import re
from typing import Annotated

import typer

# Each part has only the characters that a URL never escapes, and is not dots alone.
_ROOT_PATH = re.compile(r"(/\.*[\w~-][\w.~-]*)*", re.ASCII)


def _root_path(text: str) -> str:
    path = text.removesuffix("/")
    if not _ROOT_PATH.fullmatch(path):
        raise typer.BadParameter("Give a path such as /stats: after each slash, letters, digits and . _ ~ -")
    return path


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 is every address")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes, which share the cores and the memory")] = 1,
    root_path: Annotated[
        str, typer.Option(callback=_root_path, help="The prefix, such as /stats, that a proxy takes off each path")
    ] = "",
) -> None:
    """Start the HTTP service."""
    from leastwise.errors import LeastwiseError
    from leastwise.web.server.launch import launch

    try:
        launch(host, port, workers, root_path)
    except LeastwiseError as error:
        typer.echo(error.detail, err=True)
        raise typer.Exit(2) from None
