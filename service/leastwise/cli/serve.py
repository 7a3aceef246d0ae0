"""`leastwise serve`."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 is every address")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes, which share the cores and the memory")] = 1,
) -> None:
    """Start the HTTP service."""
    from leastwise.errors import LeastwiseError
    from leastwise.web.server.launch import launch

    try:
        launch(host, port, workers)
    except LeastwiseError as error:
        typer.echo(error.detail, err=True)
        raise typer.Exit(2) from None
