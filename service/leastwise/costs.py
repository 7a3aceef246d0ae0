"""What each stage of a request costs. These are estimates for admission: see `budget.py`."""

from leastwise.budget import Cost

FLOAT_BYTES = 8

# Stored models

_DOCUMENT_COPIES = 4  # the driver's, the text, its parsed fields, and the numbers decoded from them


def stored_documents(size: int) -> Cost:
    """Reading documents of `size` bytes in all from the database."""
    return Cost(_DOCUMENT_COPIES * size)


# Reading

# Fitting and predicting
