"""The `leastwise` command."""

import typer

from leastwise.cli.serve import serve

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(serve)


@app.callback()
def _about() -> None:
    """Linear regression: exact, fast and never silently wrong."""


def main() -> None:
    app()
