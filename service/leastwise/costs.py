"""What each stage of a request costs. These are estimates for admission: see `budget.py`."""

from leastwise.budget import Cost

FLOAT_BYTES = 8

# Requests

_BODY_COPIES = 2  # a body, and what it usually decodes to
_TINY_WIDTH = 64
_TINY_CELLS = 50_000
_CHARACTERS_PER_MOMENT = 10  # a float in base64


def body(size: int) -> Cost:
    """Holding a body of `size` bytes, and decoding it."""
    return Cost(_BODY_COPIES * size)


def is_tiny(rows: int, width: float) -> bool:
    """Whether a plain fit, correlation or prediction of this shape takes a few milliseconds at most."""
    return width <= _TINY_WIDTH and rows * width <= _TINY_CELLS


def widest_model(characters: int) -> int:
    """The most columns that a document of this length can describe, since it holds a moment for each pair."""
    return int((characters / _CHARACTERS_PER_MOMENT) ** 0.5)


# Stored models

_DOCUMENT_COPIES = 4  # the driver's, the text, its parsed fields, and the numbers decoded from them


def stored_documents(size: int) -> Cost:
    """Reading documents of `size` bytes in all from the database."""
    return Cost(_DOCUMENT_COPIES * size)


# Reading

# Fitting and predicting
