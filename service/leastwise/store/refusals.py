"""The store's refusals."""

from leastwise.errors import LeastwiseError
from leastwise.schemas.stored import Reference


class DatabaseFailure(LeastwiseError):
    """`cause` may name hosts and users, so it is for the operator and not for the caller."""

    cause = ""


def database_failed(cause: str) -> DatabaseFailure:
    detail = (
        "The model database is unreachable, busy or out of space; the log has the cause. "
        "What was stored before is unharmed. Try again shortly."
    )
    failure = DatabaseFailure("storage_unavailable", detail)
    failure.cause = cause
    return failure


def not_found(reference: Reference, held: tuple[int, int] | None = None) -> LeastwiseError:
    """`held` is the first and the last version that the name does hold."""
    if held:
        first, last = held
        detail = f"The model {reference.name!r} has no version {reference.version}. Ask for {first} to {last}."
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
