"""The model document: everything that predicting and growing need, as JSON that any language can carry.

Its structure travels as JSON text and its numbers as base64, because JSON libraries round numbers, unbox short lists
and turn nested ones into tables, whereas they all leave a string alone.
"""

import json
from base64 import b64decode
from binascii import b2a_base64
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from math import prod
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from leastwise.budget import claim
from leastwise.design.layout import Design
from leastwise.design.structure import design_from_data, design_to_data, require
from leastwise.design.syntax import Misreading
from leastwise.design.tally import Tally
from leastwise.errors import LeastwiseError
from leastwise.schemas.options import CovarianceType
from leastwise.schemas.results import FitResult
from leastwise.solver.extended import Extended, Floats
from leastwise.solver.moments import Moments, scale_of
from leastwise.solver.projection import Projection
from leastwise.solver.sandwich import Sandwich
from leastwise.solver.statistics import Errors
from leastwise.solver.summarise import LARGEST

FORMAT_VERSION = 1
_FIELDS = ("format_version", "structure", "numbers", "checksum")
_LONGEST_STRUCTURE = 16 << 20
_LONGEST_CACHED = 1 << 18


class Method(BaseModel):
    """How the model was fitted."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    covariance_type: CovarianceType = "classical"
    on_collinear: Literal["error", "drop"] = "error"
    weights_kind: Literal["analytic", "frequency"] | None = None
    weights_column: str | None = None


class _Structure(Method):
    design: dict[str, Any]
    dependent: NonNegativeInt = 0


@dataclass(frozen=True, slots=True)
class Model:
    """With a leading axis on its arrays, this is a batch of models that differ only in their numbers."""

    method: Method
    tally: Tally
    n_dropped: int | Floats
    projection: Projection
    errors: Errors

    def documents(self) -> list[dict[str, Any]]:
        tally, moments, projection, errors = self.tally, self.tally.moments, self.projection, self.errors
        counts = np.empty((*moments.shift.shape[:-1], 6))
        counts[..., :4] = tally.n_samples, moments.count, moments.slices, errors.df
        counts[..., 4:5], counts[..., 5:] = self.n_dropped, tally.log_weights
        parts = [counts, tally.low, tally.high, moments.low, moments.high, moments.shift]
        parts += [moments.products.hi, moments.products.lo, moments.squares.hi, moments.squares.lo]
        parts += [projection.shift, projection.matrix, projection.nulls, projection.slack, errors.sigma]
        if errors.sandwich is not None:
            parts += [errors.sandwich.meat, errors.sandwich.blind]
        batch = counts.size // 6
        table = np.concatenate([part.reshape(batch, -1) for part in parts], 1, dtype="<f8")
        structure = _structure_text(tally.design, self.method, len(projection.slack))
        common = {"format_version": FORMAT_VERSION, "structure": structure}
        opening, texts = structure.encode(), (b2a_base64(row, newline=False) for row in table)
        return [{**common, "numbers": text.decode(), "checksum": sha256(opening + text).hexdigest()} for text in texts]


@lru_cache(maxsize=8)
def _structure_text(design: Design, method: Method, dependent: int) -> str:
    extras = method.model_dump(exclude_defaults=True) | ({"dependent": dependent} if dependent else {})
    # All in ASCII, which survives any client's idea of an encoding. Unlike orjson, `json` keeps integers of any size.
    return json.dumps({"design": design_to_data(design), **extras}, separators=(",", ":"))


def _invalid(fault: str, remedy: str = "Send the `model` that /fit returned, unchanged") -> LeastwiseError:
    return LeastwiseError("invalid_model", f"{fault}. {remedy}.", loc=["model"])


def read_model(document: object) -> Model:
    """A model from its document, which is untrusted."""
    if isinstance(document, Model):
        return document
    if isinstance(document, FitResult):
        document = document.model
    if not isinstance(document, Mapping) or "format_version" not in document:
        raise _invalid("The model is not a model document, which has a `format_version`")
    version, structure, numbers, checksum = (_unboxed(document.get(field)) for field in _FIELDS)
    if type(version) not in (int, float) or version != FORMAT_VERSION:
        remedy = "Use the release that wrote it, or a later one"
        raise _invalid(f"The model's `format_version` is not {FORMAT_VERSION}, the one that this release reads", remedy)
    if len(document) != len(_FIELDS) or not all(isinstance(text, str) for text in (structure, numbers, checksum)):
        raise _invalid(
            "A model document has `format_version`, the strings `structure`, `numbers` and `checksum`, no more"
        )
    small = len(structure) + len(numbers) + len(checksum) <= _LONGEST_CACHED
    return (_read if small else _read.__wrapped__)(structure, numbers, checksum)


def _unboxed(value: Any) -> Any:
    # R's jsonlite, without `auto_unbox`, sends every scalar as a list of one.
    return value[0] if isinstance(value, list) and len(value) == 1 else value


@lru_cache(maxsize=128)
def _read(structure: str, numbers: str, checksum: str) -> Model:
    if len(structure) > _LONGEST_STRUCTURE:
        raise _invalid(f"The model's `structure` is over {_LONGEST_STRUCTURE:,} characters")
    claim(3 * len(numbers) + 40 * len(structure), 10 * len(numbers) + 5000 * len(structure))
    if sha256((structure + numbers).encode(errors="replace")).hexdigest() != checksum:
        raise _invalid("The model does not match its `checksum`, so it was damaged or edited")
    try:
        header = _Structure.model_validate(json.loads(structure, parse_constant=lambda _: require(False)))
        return _assemble(header, np.frombuffer(b64decode(numbers, validate=True), "<f8"))
    except LeastwiseError as error:
        if error.code == "overloaded":
            raise
        raise _invalid("The model can't be used here", error.detail.removesuffix(".")) from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, Misreading):
        raise _invalid("The model's parts do not agree with each other") from None


def _assemble(header: _Structure, numbers: Floats) -> Model:
    design, d = design_from_data(header.design), header.dependent
    w, q, t, inputs = len(design.columns), len(design.coefficients), len(design.target_labels), design.numeric_inputs
    position = 0

    def take(*shape: int) -> Floats:
        nonlocal position
        position += prod(shape)
        return numbers[position - prod(shape) : position].reshape(shape)

    require(np.isfinite(numbers).all())
    n_samples, count, slices, df, n_dropped, log_weights = take(6).tolist()
    ranges, (low, high, shift) = take(2, len(inputs)), take(3, w + t)
    products, squares = Extended(*take(2, w, w + t)), Extended(*take(2, t))
    projection, sigma = Projection(take(w + t), take(w, q + t), take(w, d), take(d)), take(t)
    sandwich = None if header.covariance_type == "classical" else Sandwich(take(t, q, q), take(q, q))
    require(position == len(numbers) and 1 <= count <= n_samples <= 2**53 and 0 <= df <= n_samples and slices >= 1)
    require(0 <= n_dropped <= 2**53 and sigma.min() >= 0 and np.abs([low, high, shift]).max() <= 4 * LARGEST)
    # Every scaled value lies within [-1, 1], so no sum of products is above the total weight.
    weight = products.hi[0, 0]
    require(1e-120 < weight < 1e120 and np.abs([products.hi, products.lo]).max() <= 2 * weight)
    require(np.abs([squares.hi, squares.lo]).max() <= 2 * weight)
    moments = Moments(int(count), low, high, shift, scale_of(low, high, shift), products, squares, int(slices))
    tally = Tally(design, moments, ranges[0], ranges[1], int(n_samples), log_weights)
    method = Method(**header.model_dump(exclude={"design", "dependent"}))
    return Model(method, tally, int(n_dropped), projection, Errors(sigma, int(df), sandwich))
