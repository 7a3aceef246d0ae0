"""The model document: everything that predicting and growing need, as JSON that any language can carry.

Its structure travels as JSON text and its numbers as base64, because JSON libraries round numbers, unbox short lists
and turn nested ones into tables, whereas they all leave a string alone.
"""

import json
from base64 import b64decode
from binascii import b2a_base64
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from math import prod
from typing import Any, Protocol

import numpy as np
from pydantic import NonNegativeInt

from leastwise import costs
from leastwise.budget import reserve
from leastwise.design.design import Design
from leastwise.design.structure import DesignStructure, require, structure_of
from leastwise.design.syntax import Misreading
from leastwise.errors import LeastwiseError
from leastwise.lazy import lazy
from leastwise.model.covariance import Covariance
from leastwise.model.method import Method
from leastwise.model.model import Model
from leastwise.model.tally import Tally
from leastwise.solver.arrays import HIGH, LARGEST, Floats
from leastwise.solver.extended import extend
from leastwise.solver.kernels.shifts import SCALE, scales_for
from leastwise.solver.moments import Moments
from leastwise.solver.projection import Projection
from leastwise.solver.sandwich import Sandwich

FORMAT_VERSION = 1
_FIELDS = ("format_version", "structure", "numbers", "checksum")
_LONGEST_STRUCTURE = 16 << 20
_LONGEST_CACHED = 1 << 18
# The format has a place for how precisely the rows were summed, from 1 to 4.
_FULL_PRECISION = 4
_LARGEST_COUNT = 2**53
_TOTAL_WEIGHTS = (1e-120, 1e120)


class _Structure(Method):
    design: DesignStructure
    dependent: NonNegativeInt = 0


class Documents:
    """The document of each of a model's groups, written when it is asked for."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __getitem__(self, group: int) -> dict[str, Any]:
        structure, numbers = self._structure, b2a_base64(self._numbers[group], newline=False)
        checksum = sha256(structure.encode())
        checksum.update(numbers)
        return dict(zip(_FIELDS, (FORMAT_VERSION, structure, numbers.decode(), checksum.hexdigest()), strict=True))

    @lazy
    def _structure(self) -> str:
        design = self.model.design
        return _structure_text(design, self.model.method, len(design.coefficients) - self.model.rank)

    @lazy
    @np.errstate(all="ignore")
    def _numbers(self) -> Floats:
        model = self.model
        tally, moments, projection, covariance = model.tally, model.tally.moments, model.projection, model.covariance
        precision = np.full(model.groups, _FULL_PRECISION)
        parts: list[Any] = [tally.n_samples, tally.n_rows, precision, covariance.df, model.n_dropped, tally.log_weights]
        parts += [tally.ranges, moments.bounds[:, :SCALE], moments.products, moments.sums[:, :, -1, moments.width :]]
        parts += [projection.shift, projection.matrix, projection.nulls, projection.slack, covariance.sigma]
        if covariance.sandwich is not None:
            parts += [covariance.sandwich.meat, covariance.sandwich.blind]
        return np.concatenate([part.reshape(model.groups, -1) for part in parts], 1, dtype="<f8")


@lru_cache(maxsize=8)
def _structure_text(design: Design, method: Method, dependent: int) -> str:
    structure = {"design": structure_of(design), **method.model_dump(exclude_defaults=True)}
    if dependent:
        structure["dependent"] = dependent
    # All in ASCII, which survives any client's idea of an encoding. Unlike orjson, `json` keeps integers of any size.
    return json.dumps(structure, separators=(",", ":"))


class HasModel(Protocol):
    """A result in Python, which can give its model without writing its document."""

    def as_model(self) -> Model: ...


def _invalid(fault: str, remedy: str = "Send the `model` that /fit returned, unchanged") -> LeastwiseError:
    return LeastwiseError("invalid_model", f"{fault}. {remedy}.", loc=["model"])


def read_model(document: Any) -> Model:
    """A model from a fit, or from its document, which is untrusted."""
    if isinstance(document, Model):
        return document
    if hasattr(document, "as_model"):
        fit: HasModel = document
        return fit.as_model()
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
    is_small = len(structure) + len(numbers) + len(checksum) <= _LONGEST_CACHED
    return (_read if is_small else _read.__wrapped__)(structure, numbers, checksum)


def _unboxed(value: Any) -> Any:
    # R's jsonlite, without `auto_unbox`, sends every scalar as a list of one.
    return value[0] if isinstance(value, list) and len(value) == 1 else value


@lru_cache(maxsize=128)
def _read(structure: str, numbers: str, checksum: str) -> Model:
    if len(structure) > _LONGEST_STRUCTURE:
        raise _invalid(f"The model's `structure` is over {_LONGEST_STRUCTURE:,} characters")
    reserve(costs.reading_document(len(structure), len(numbers)))
    if sha256((structure + numbers).encode(errors="replace")).hexdigest() != checksum:
        raise _invalid("The model does not match its `checksum`, so it was damaged or edited")
    try:
        header = _Structure.model_validate(json.loads(structure))
        return _assemble(header, _Numbers(np.frombuffer(b64decode(numbers, validate=True), "<f8")))
    except LeastwiseError as error:
        raise _invalid("The model can't be used here", error.detail.removesuffix(".")) from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, Misreading):
        raise _invalid("The model's parts do not agree with each other") from None


class _Numbers:
    """A document's numbers, taken in order."""

    def __init__(self, values: Floats) -> None:
        require(np.isfinite(values).all())
        self.left = values

    def take(self, *shape: int) -> Floats:
        """With a first axis for the one group."""
        taken, self.left = self.left[: prod(shape)], self.left[prod(shape) :]
        return taken.reshape(1, *shape)


def _assemble(header: _Structure, numbers: _Numbers) -> Model:
    """Every shape comes from the design, since the kernels check none."""
    design, d, take = header.design.design(), header.dependent, numbers.take
    w, q, t = len(design.columns), len(design.coefficients), len(design.target_labels)
    counts, log_weights = take(5)[0], take()
    n_samples, n_rows, precision, df, n_dropped = counts.clip(-1, 2 * _LARGEST_COUNT).astype(np.intp)[:, None]
    require(1 <= n_rows <= n_samples <= _LARGEST_COUNT and 0 <= df <= n_samples and 0 <= n_dropped <= _LARGEST_COUNT)
    require(precision >= 1 and d < q)
    ranges = take(2, len(design.numeric_inputs))
    tally = Tally(design, _moments(numbers, w, t), ranges, n_rows, n_samples, log_weights)
    projection = Projection(take(w + t), take(w, q + t), take(w, d), take(d))
    covariance = Covariance(take(t), df)
    if header.covariance_type != "classical":
        root = extend(projection.matrix[:, design.selected, :q])
        covariance = Covariance(covariance.sigma, df, root, Sandwich(take(t, q, q), take(q, q)))
    require(not len(numbers.left) and covariance.sigma.min() >= 0)
    method = Method(**header.model_dump(include=set(Method.model_fields)))
    return Model(method, tally, n_dropped, q - d, covariance, projection)


def _moments(numbers: _Numbers, w: int, t: int) -> Moments:
    (least, most, shift), products, squares = (
        numbers.take(3, w + t).swapaxes(0, 1),
        numbers.take(2, w, w + t),
        numbers.take(2, t),
    )
    require(np.abs([least, most, shift]).max() <= 4 * LARGEST and (least <= most).all())
    sums = np.concatenate([products, np.concatenate([products.diagonal(0, 2, 3), squares], 2)[:, :, None]], 2)
    # Every scaled value lies within [-1, 1], so no sum of products is above the total weight.
    weight = sums[0, HIGH, 0, 0]
    require(_TOTAL_WEIGHTS[0] < weight < _TOTAL_WEIGHTS[1] and np.abs(sums).max() <= 2 * weight)
    return Moments(sums, np.stack([least, most, shift, scales_for(least, most, shift)], 1))
