"""The stubs from which editors and type checkers learn the calls. `make openapi` writes them."""

import textwrap
from inspect import Parameter, Signature
from pathlib import Path

import leastwise
from leastwise.catalog import PUBLIC, Operation
from leastwise.methods.signatures import docstring, result_classes, signature

_NOTICE = "# Written by `make openapi` from the table of operations and the requests. Change those, not this file.\n"
_IMPORTS = """\
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from leastwise.catalog import Operation
from leastwise.schemas.arguments import ModelLike
"""


def stubs() -> dict[Path, str]:
    """The text that each stub should have."""
    here = Path(__file__).parent
    return {here / "__init__.pyi": _methods(), here.parent / "__init__.pyi": _package()}


def _package() -> str:
    classes: dict[str, str] = vars(leastwise)["_CLASSES"]
    lines = [_NOTICE, "from leastwise.methods import Methods"]
    lines += [f"from leastwise.{module} import {name} as {name}" for name, module in classes.items()]
    lines += ["", "_methods: Methods"]
    lines += [f"{operation.name} = _methods.{operation.name}" for operation in PUBLIC]
    return "\n".join(lines) + "\n"


def _methods() -> str:
    results = {kind for operation in PUBLIC for kind in result_classes(operation)}
    imports = sorted(f"from {kind.__module__} import {kind.__name__}" for kind in results)
    methods = ["def _call(self, operation: Operation, path: dict[str, str], given: dict[str, Any]) -> Any: ...\n"]
    for operation in PUBLIC:
        overloads = _overloads(operation)
        decorator = "@overload\n" if len(overloads) > 1 else ""
        methods += [decorator + _method(operation, each) for each in overloads]
    body = textwrap.indent("\n".join(methods), "    ")
    return "\n".join([_NOTICE, _IMPORTS.rstrip(), *imports, "", "class Methods:", body])


def _overloads(operation: Operation) -> list[Signature]:
    """Where `by` chooses between one result and groups, a signature for each."""
    whole = signature(operation)
    if "by" not in whole.parameters or len(result_classes(operation)) != 2:
        return [whole]
    single, groups = (kind.__name__ for kind in result_classes(operation))
    by = whole.parameters["by"]
    absent = by.replace(annotation="None")
    present = by.replace(annotation=by.annotation.removesuffix(" | None"), default=Parameter.empty)
    return [
        Signature(list((whole.parameters | {"by": absent}).values()), return_annotation=single),
        Signature(list((whole.parameters | {"by": present}).values()), return_annotation=groups),
    ]


def _method(operation: Operation, shown: Signature) -> str:
    parameters = ["self"]
    for parameter in list(shown.parameters.values())[1:]:
        if parameter.kind is Parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        default = "" if parameter.default is Parameter.empty else f" = {parameter.default!r}"
        parameters.append(f"{parameter.name}: {parameter.annotation}{default}")
    lines = [f"def {operation.name}("]
    lines += [f"    {parameter}," for parameter in parameters]
    lines += [f") -> {shown.return_annotation}:", textwrap.indent(f'"""{docstring(operation)}\n"""\n', "    ")]
    return "\n".join(lines)
