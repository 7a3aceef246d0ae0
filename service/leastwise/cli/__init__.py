"""The `leastwise` command. Each command imports its work when it runs, so that `--help` does not wait for NumPy."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leastwise.cli.options import taking
from leastwise.cli.serve import serve
from leastwise.schemas.options import CorrelationOptions, FitOptions, PredictOptions

app = typer.Typer(
    help="Linear regression: exact, fast and never silently wrong.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    # Messages spell an option as the API does, so `--covariance_type` works too.
    context_settings={
        "token_normalize_func": lambda word: word.replace("_", "-"),
        "help_option_names": ["-h", "--help"],
    },
)

_FILES = "Files or quoted globs: CSV, TSV, JSON, JSON Lines, Parquet, Arrow or XLSX. By default standard input"
Files = Annotated[list[str] | None, typer.Argument(help=_FILES, show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply")]
InMemory = Annotated[bool, typer.Option("--in-memory", help="Read one large file whole, for options that can't stream")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Read the files on this Dask scheduler's workers")
]


@app.command()
@taking(FitOptions)
def fit(
    files: Files = None,
    *,
    formula: Annotated[str, typer.Argument(help=FitOptions.model_fields["formula"].description)],
    as_json: AsJson = False,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the model document to this file")] = None,
    in_memory: InMemory = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Fit a formula to the rows of some files."""
    from leastwise.cli import commands, inputs

    commands.fit(inputs.Inputs(files, in_memory, scheduler), {"formula": formula, **options}, as_json, save)


@app.command()
@taking(PredictOptions)
def predict(
    model: Annotated[str, typer.Argument(help="A file from `fit --save`, or a stored name or name@version")],
    files: Files = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Print a prediction for each row of some files, as CSV."""
    from leastwise.cli import inputs, predictions

    predictions.predict(model, inputs.Inputs(files), options, as_json)


@app.command()
@taking(CorrelationOptions)
def correlation(
    files: Files = None,
    as_json: AsJson = False,
    in_memory: InMemory = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Correlate the columns of some files."""
    from leastwise.cli import commands, inputs

    commands.correlation(inputs.Inputs(files, in_memory, scheduler), options, as_json)


app.command()(serve)


def main() -> None:
    app()
