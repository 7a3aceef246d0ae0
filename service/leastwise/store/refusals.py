"""The store's refusals."""

from leastwise.errors import LeastwiseError
from leastwise.schemas.stored import Reference


def not_found(reference: Reference, held: tuple[int, int] | None = None) -> LeastwiseError:
    """`held` is the first and the last version that the name does hold."""
    if held:
        detail = f"The model {reference.name!r} has no version {reference.version}. Ask for {held[0]} to {held[1]}."
    else:
        detail = f"There is no stored model {reference.name!r}. List the stored models, or store one with `store_as`."
    return LeastwiseError("model_not_found", detail)


def key_reused() -> LeastwiseError:
    detail = "This Idempotency-Key was used for a different request. Send a new key with each new request."
    return LeastwiseError("conflict", detail)


def since_deleted() -> LeastwiseError:
    detail = (
        "The request with this Idempotency-Key was carried out, but a model that it used or stored has since been "
        "deleted. Send a new key to carry it out again."
    )
    return LeastwiseError("conflict", detail)


def superseded(reference: Reference, latest: int) -> LeastwiseError:
    detail = (
        f"{reference} is not the latest version, which is {latest}, so updating it would lose the rows added since. "
        f'Update "{reference.name}", or give `store_as` to grow the old version on purpose.'
    )
    return LeastwiseError("conflict", detail, loc=["model"])
