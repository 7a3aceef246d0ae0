"""A command's options, made from the API's own declarations. The API validates them, so its messages are the same."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from leastwise.errors import LeastwiseError
from leastwise.schemas.options import Options, ReadOptions

Command = Callable[..., None]


def taking(declared: type[Options]) -> Callable[[Command], Command]:
    """Give a command's `**options` a flag for each declared option, and report its errors without a traceback."""

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        fields = {name: field for name, field in declared.model_fields.items() if name not in {p.name for p in own}}

        @wraps(command)
        def run(**given: Any) -> None:
            for name, field in fields.items():
                if given[name] and _is_list(field) and _choices(field):
                    given[name] = [word.strip() for words in given[name] for word in words.split(",")]
            try:
                command(**given)
            except LeastwiseError as error:
                _fail(error.detail)
            except MemoryError:
                _fail("The machine ran out of memory. Use fewer columns, or leave out --in-memory.")
            except BrokenPipeError:
                raise
            except OSError as error:
                _fail(f"{error.filename or 'The output'}: {error.strerror}.")

        flags = [_flag(name, fields[name]) for name in sorted(fields, key=ReadOptions.model_fields.__contains__)]
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
        return run

    return decorate


def _fail(message: str) -> None:
    from leastwise.cli.terminal import complain

    complain([f"Error: {message}"])
    raise typer.Exit(1)


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    kinds = list(_kinds(field.annotation))
    metavar = "|".join(_choices(field)) or ("NUMBER" if int in kinds or float in kinds else "TEXT")
    notes = ["repeat for several"] * _is_list(field) + [f"default: {field.default}"] * bool(field.default)
    option = typer.Option(metavar=metavar, help=f"{field.description}{''.join(f' [{note}]' for note in notes)}")
    annotation = Annotated[list[str] | None, option] if _is_list(field) else Annotated[str | None, option]
    # None, not the declared default: the API refuses an option that was given but can't apply.
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _kinds(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _kinds(inner)


def _is_list(field: FieldInfo) -> bool:
    return any(get_origin(kind) is list for kind in _kinds(field.annotation))


def _choices(field: FieldInfo) -> list[str]:
    return [word for kind in _kinds(field.annotation) if get_origin(kind) is Literal for word in get_args(kind)]
